// SPDX-License-Identifier: MIT
// words FILE TIMES: counts words in three threads, with templates, libstdc++.so and libc.
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <thread>

static void count(const char *path, int turns, std::size_t *distinct)
{
	for (int turn = 0; turn < turns; turn++) {
		std::map<std::string, int> counts;
		std::ifstream file(path);
		std::ostringstream list;

		for (std::string word; file >> word;)
			counts[word]++;
		for (const auto &[word, times] : counts)
			list << word << ' ' << times / 3.0 << '\n';
		*distinct = counts.size();
	}
}

int main(int argc, char **argv)
{
	const int turns = std::stoi(argv[2]);
	std::size_t distinct[3];
	std::thread first(count, argv[1], turns, &distinct[0]);
	std::thread second(count, argv[1], turns, &distinct[1]);

	count(argv[1], turns, &distinct[2]);
	first.join();
	second.join();
	std::cerr << distinct[0] << " words\n";
}
