// Matrix addition and multiplication, with all three matrices in one placement.
#include <fmt/format.h>

#include <algorithm>
#include <dcgn/buffer.hpp>
#include <numeric>

#include "common/arithmetic.hpp"
#include "common/host.hpp"
#include "transfer/matrix_kernels.hpp"
#include "transfer/session.hpp"

namespace bench {
namespace {

using Elements = std::vector<Element>;

Elements randomElements(std::uint32_t stream, std::size_t count) {
  Elements elements(count);
  for (std::uint32_t i = 0; i < count; ++i)
    elements[i] = static_cast<Element>(samples::randomBits(stream, i));
  return elements;
}

Elements times(const Elements& matrix, const Elements& vector) {
  Elements product(vector.size());
  for (std::size_t row = 0; row < vector.size(); ++row)
    product[row] = std::inner_product(vector.begin(), vector.end(), &matrix[row * vector.size()], Element{0});
  return product;
}

/// Inputs, and Freivalds's check: the right result times a random vector, which needs no matrix product.
struct Problem {
  Problem(Operation operation, int side, std::uint32_t seed)
      : a(randomElements(3 * seed, side * side)),
        b(randomElements(3 * seed + 1, side * side)),
        probe(randomElements(3 * seed + 2, side)) {
    for (Element& element : probe) element |= 1U;  // an odd factor cannot wrap an error to zero
    const Elements ofB = times(b, probe);
    expected = times(a, operation == Operation::add ? probe : ofB);
    if (operation == Operation::add)
      std::transform(expected.begin(), expected.end(), ofB.begin(), expected.begin(), std::plus<>());
  }

  Elements a, b, probe, expected;
};

/// The problems alternate, so that a matrix left from the round before shows.
Timing timeOperation(Session& session, dcgn::Transfer placement, Operation operation,
                     const std::array<Problem, 2>& problems) {
  const dcgn::Gpu& gpu = session.runtimes.with().gpus().front();
  const int side = static_cast<int>(problems[0].probe.size());
  Elements result(problems[0].a.size());
  const std::size_t count = result.size(), bytes = count * sizeof(Element);
  const dcgn::Buffer<Element> inputs(gpu, 2 * count, placement), output(gpu, count, placement);
  std::size_t round = 0;
  return measure(session.budget, [&] {
    const Problem& problem = problems[round++ % problems.size()];
    const double time = microsecondsOf([&] {
      std::memcpy(inputs.host(), problem.a.data(), bytes);
      std::memcpy(inputs.host() + count, problem.b.data(), bytes);
      inputs.publish();
      compute(gpu, operation, inputs.device(), inputs.device() + count, output.device(), side);
      std::memcpy(result.data(), output.fetch(), bytes);
    });
    if (times(result, problem.probe) != problem.expected)
      samples::fail(fmt::format("a {0} x {0} result in {1} memory is wrong", side, dcgn::nameOf(placement)));
    return time;
  });
}

}  // namespace

void runMatrices(Session& session) {
  const std::vector<int> sides = session.quick ? std::vector{32, 512} : std::vector{32, 128, 512, 1024, 2048};
  Table table("matrices: mean/worst us to write two integer matrices, compute, and read the result");
  for (const Operation operation : {Operation::add, Operation::multiply}) {
    const char* const name = operation == Operation::add ? "add" : "multiply";
    for (const int side : sides) {
      const std::array problems{Problem(operation, side, 0), Problem(operation, side, 1)};
      for (const dcgn::Transfer placement : session.methods) {
        const Timing timing = timeOperation(session, placement, operation, problems);
        session.csv.add({"matrices", name, "", dcgn::nameOf(placement), sizeof(Element) * side * side},
                        timing);
        table.set(fmt::format("{0} {1} x {1}", name, side), dcgn::nameOf(placement), meanAndWorst(timing));
      }
    }
  }
  table.print();
}

}  // namespace bench
