// Two threads do all their work under one mutex, while a third waits for a condition.
// build: -O2
#include <condition_variable>
#include <mutex>
#include <thread>

#include "work.h"

namespace grid
{
std::mutex cells;
}

OWN_FRAME static void update()
{
	BURN_MS(3);
}

int main()
{
	std::mutex guard;
	std::condition_variable over;
	bool is_over = false;
	std::thread idle([&] {
		std::unique_lock<std::mutex> lock(guard);
		over.wait(lock, [&] { return is_over; }); // mark: idle
	});
	auto work = [] {
		for (int i = 0; i < 100; i++) {
			std::lock_guard<std::mutex> lock(grid::cells); // mark: cause
			update();
		}
	};
	std::thread first(work), second(work);
	first.join();
	second.join();
	guard.lock();
	is_over = true;
	guard.unlock();
	over.notify_one();
	idle.join();
}
