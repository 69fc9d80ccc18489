//! Spends its time in mangled::shop::add, inlined in mangled::shop::total.

mod shop {
    #[inline(always)]
    fn add(sum: &mut u64) {
        for price in 0..100_000 {
            unsafe { std::ptr::write_volatile(sum, std::ptr::read_volatile(sum) ^ price) };
        }
    }

    #[inline(never)]
    pub fn total(sum: &mut u64) {
        add(sum);
    }
}

extern "C" {
    fn clock() -> i64;
}

fn main() {
    let mut sum = 0;

    while unsafe { clock() } < 100_000 {
        shop::total(&mut sum);
    }
}
