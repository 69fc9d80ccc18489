// Fills maps and throws exceptions for the given seconds of CPU time.
#include <cstdlib>
#include <ctime>
#include <map>
#include <stdexcept>
#include <string>

namespace shop
{
__attribute__((noinline)) void fill_map(int size)
{
	std::map<std::string, int> map;

	for (int i = 0; i < size; i++)
		map[std::to_string(i)] = i;
	throw std::length_error("full");
}
} // namespace shop

int main(int argc, char **argv)
{
	while (argc == 2 && std::clock() < std::strtod(argv[1], nullptr) * CLOCKS_PER_SEC) {
		try {
			shop::fill_map(100);
		} catch (const std::length_error &) {
		}
	}
}
