//! Formats and sorts in a thread for the given seconds.
use std::collections::BTreeMap;
use std::time::Instant;

#[inline(never)]
fn fill_map() -> usize {
    let map: BTreeMap<String, u32> = (0..5000).map(|i| (format!("{}", i * 7919 % 5000), i)).collect();
    map.len()
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let start = Instant::now();
    let worker = std::thread::spawn(move || {
        while start.elapsed().as_secs_f64() < seconds {
            assert_eq!(fill_map(), 5000);
        }
    });
    worker.join().unwrap();
}
