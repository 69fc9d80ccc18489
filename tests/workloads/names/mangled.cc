/* Spends 100 ms of CPU time in shop::Cart<int>::add, inlined in shop::Cart<int>::total. */
#include <ctime>

namespace shop
{
template <typename Price> struct Cart {
	volatile Price sum = 0;

	__attribute__((always_inline)) void add(Price price)
	{
		for (int i = 0; i < 100000; i++)
			sum = sum ^ price;
	}

	__attribute__((noinline)) Price total(Price price)
	{
		add(price);
		return sum;
	}
};
} // namespace shop

int main()
{
	shop::Cart<int> cart;

	while (std::clock() < CLOCKS_PER_SEC / 10)
		cart.total(3);
}
