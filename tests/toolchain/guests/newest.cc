// What C++20 and C++23 added to the part of the library that is compiled, or that waits.
#include <atomic>
#include <barrier>
#include <charconv>
#include <chrono>
#include <latch>
#include <print>
#include <semaphore>
#include <thread>

int main() {
  std::barrier meeting(2);
  std::latch opening(1);
  std::binary_semaphore turn(0);
  std::atomic<long> result = 0;
  std::jthread other([&] {
    meeting.arrive_and_wait();
    opening.count_down();
    turn.acquire();
    result = 3;
    result.notify_one();
  });
  meeting.arrive_and_wait();
  opening.wait();
  turn.release();
  result.wait(0);

  long double parsed = 0;
  std::string_view text = "1.25";
  std::from_chars(text.begin(), text.end(), parsed);
  std::chrono::sys_days day(std::chrono::days(1));
  std::println("{:.3f} {} {} {:%F} {}", 2.0 / 3, 1e-7f, parsed, day, result.load());
}
