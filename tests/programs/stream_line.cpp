// build: -O2
#include <fstream>

int main()
{
	std::ofstream out("numbers.txt");
	for (int i = 0; i < 50000; i++)
		out << i << std::endl; // mark: line
}
