// Writes through a stream whose flush is inlined from the library's headers.
#include <fstream>

int main()
{
	std::ofstream out("numbers.txt");
	for (int i = 0; i < 1000; i++)
		out << i << std::endl; // mark: flush
}
