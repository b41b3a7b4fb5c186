// C++ streams: files, and cout with and without stdio beneath it.
// build: -lstdc++
#include <fstream>
#include <iostream>
#include <string>

int main(int count, char **)
{
	std::ios::sync_with_stdio(count == 1);
	std::ofstream out("text");
	for (int i = 0; i < 5000; i++)
		out << i << '\n'; // mark: insert
	out << std::string(100000, 'x');
	out.close();
	std::ifstream in("text");
	for (std::string line; std::getline(in, line);) // mark: getline
		std::cout << line << '\n';
	return 0;
}
