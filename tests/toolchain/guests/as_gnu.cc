// Prints what the C++ standard leaves to the library, or what a port can get wrong. g++ prints the same.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <complex>
#include <cxxabi.h>
#include <future>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <list>
#include <map>
#include <memory_resource>
#include <numeric>
#include <parallel/algorithm>
#include <random>
#include <regex>
#include <shared_mutex>
#include <sstream>
#include <unordered_map>
#include <unordered_set>
using namespace std;

static_assert(is_same_v<streamoff, long> && is_same_v<chrono::nanoseconds::rep, long>);

template <class Range> static void show(const char *name, const Range &range) {
  cout << name;
  for (const auto &item : range) cout << ' ' << item;
  cout << '\n';
}

template <class Engine, class Distribution> static void draw(const char *name, Distribution distribution) {
  Engine engine(2024);
  vector<typename Distribution::result_type> numbers(5);
  for (auto &number : numbers) number = distribution(engine);
  show(name, numbers);
}

template <class Engine> static void draw_all() {
  cout << setprecision(17);
  draw<Engine>("int", uniform_int_distribution<int>(-5, 1000));
  draw<Engine>("long", uniform_int_distribution<long>(0, 1L << 50));
  draw<Engine>("double", uniform_real_distribution<double>(1, 3));
  draw<Engine>("float", uniform_real_distribution<float>());
  draw<Engine>("poisson", poisson_distribution<int>(40));
  draw<Engine>("binomial", binomial_distribution<int>(90, 0.3));
  draw<Engine>("discrete", discrete_distribution<int>{1, 5, 2, 9});
  // The last bit of a logarithm is the C library's.
  cout << setprecision(12);
  draw<Engine>("normal", normal_distribution<double>(2, 3));
  draw<Engine>("gamma", gamma_distribution<double>(2.5));
}

static void orders() {
  unordered_map<string, int> words;
  unordered_set<long> numbers;
  vector<int> values(60);
  iota(values.begin(), values.end(), 0);
  for (int value : values) words["word" + to_string(value)] = value, numbers.insert(value * 1000000007L);
  for (auto &word : words) cout << word.second << ' ';
  show("hashed", numbers);
  shuffle(values.begin(), values.end(), mt19937(1));
  show("shuffled", values);
  auto by_last_digit = [](int a, int b) { return a % 10 < b % 10; };
  nth_element(values.begin(), values.begin() + 20, values.end(), by_last_digit);
  show("divided", values);
  sort(values.begin(), values.end(), by_last_digit);
  show("sorted", values);
  __gnu_parallel::sort(values.begin(), values.end());
  cout << is_sorted(values.begin(), values.end()) << hash<double>()(0.1) << '\n';
  show("sizes", vector{sizeof(string), sizeof(list<int>), sizeof(map<int, int>), sizeof(mt19937), string().capacity()});
}

static void streams() {
  for (const char *text : {"4.9e-324", "1e-400", "1e999", "7.25kg", "0x10", "1e", "nan", "+.5f", "1,5"}) {
    istringstream input(text);
    double value = -1;
    input >> value;
    cout << text << ": " << value << ' ' << input.rdstate() << '\n';
  }
  vector<ctype_base::mask> classes(ctype<char>::classic_table(), ctype<char>::classic_table() + 256);
  classes[';'] |= ctype_base::space;
  istringstream fields("# 3;4\t5");
  fields.ignore(2);
  fields.imbue(locale(locale("C.UTF-8"), new ctype<char>(classes.data())));
  show("fields", vector<int>(istream_iterator<int>(fields), {}));
  for (auto kind : {ctype_base::upper, ctype_base::lower, ctype_base::alpha, ctype_base::digit, ctype_base::xdigit,
                    ctype_base::space, ctype_base::print, ctype_base::graph, ctype_base::cntrl, ctype_base::punct,
                    ctype_base::alnum, ctype_base::blank}) {
    for (int c = 0; c < 256; c++) cout << use_facet<ctype<char>>(locale()).is(kind, c);
    cout << '\n';
  }
  tm date{};
  istringstream("2031-03-09") >> get_time(&date, "%Y-%m-%d");
  char shortest[32] = {};
  to_chars(shortest, end(shortest), 0.1 + 0.2);
  cout << put_time(&date, "%d %B %Y ") << shortest << ' ' << complex(1.5, -2.) << ' ' << (void *)nullptr << ' '
       << hexfloat << 0.75 << defaultfloat << ' ' << regex_replace("a12 b7", regex("[[:alpha:]](\\d+)"), "<$1>") << '\n';
}

struct Left { virtual ~Left() = default; int left = 1; };
struct Right { virtual ~Right() { cout << "destroyed\n"; } int right = 2; };
struct Both : Left, Right {};

template <class Work> static void failure_of(Work work) {
  try {
    work();
  } catch (const Right &right) {
    cout << "right " << right.right << dynamic_cast<const Left &>(right).left << '\n';
  } catch (const char *text) {
    cout << text << '\n';
  } catch (const exception &error) {
    char *type = abi::__cxa_demangle(typeid(error).name(), nullptr, nullptr, nullptr);
    cout << type << ": " << error.what() << '\n';
    free(type);
    failure_of<function<void()>>([&] { rethrow_if_nested(error); });
  } catch (...) {
    cout << "other " << abi::__cxa_current_exception_type()->name() << '\n';
  }
}

static void exceptions() {
  failure_of([] { throw Both(); });
  failure_of([] { throw "text"; });
  failure_of([] { throw 1.5; });
  failure_of([] { (void)vector<int>(2).at(7); });
  failure_of([] { (void)stoi("x"); });
  failure_of([] { cout << (void *)new char[1L << 55]; });
  failure_of([] { istringstream input("x"); input.exceptions(ios::failbit); int n; input >> n; });
  failure_of([] { async(launch::async, [] { throw Both(); }).get(); });
  failure_of([] { auto broken = promise<int>().get_future(); broken.get(); });
  failure_of([] { rethrow_exception(make_exception_ptr(range_error("made"))); });
  failure_of([] { try { throw Both(); } catch (Left &) { throw; } });
  failure_of([] { try { throw "inner"; } catch (...) { throw_with_nested(logic_error("outer")); } });
  once_flag once;
  failure_of([&] { call_once(once, [] { throw "first try"; }); });
  call_once(once, [] { cout << "second try\n"; });
}

static void waiting() {
  shared_timed_mutex mutex;
  shared_lock reading(mutex);
  auto writer = async(launch::async, [&] { return mutex.try_lock_for(1ms); });
  promise<void> never;
  cout << writer.get() << (never.get_future().wait_for(1ms) == future_status::timeout);
  pmr::synchronized_pool_resource pool;
  cout << pmr::vector<int>(3, &pool).size() << '\n';
}

int main() {
  draw_all<mt19937>();
  draw_all<mt19937_64>();
  draw_all<default_random_engine>();
  draw_all<ranlux48>();
  orders();
  streams();
  exceptions();
  waiting();
}
