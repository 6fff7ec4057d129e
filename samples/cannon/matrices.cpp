#include "cannon/matrices.hpp"

#include <cmath>

#include "cannon/cannon.hpp"
#include "common/arithmetic.hpp"
#include "common/host.hpp"

namespace samples {
namespace {

// Each row is a stream of random numbers of its own.
constexpr int streamsOfA = 0;
constexpr int streamsOfB = largestMatrix;
constexpr int streamOfX = 2 * largestMatrix;

float entry(int streams, int row, int column) {
  return static_cast<float>(static_cast<int>(randomBits(streams + row, column) % 16) - 8) / 8;
}

std::vector<double> randomX(int size) {
  std::vector<double> x(size);
  for (int i = 0; i < size; ++i) x[i] = static_cast<double>(1 + randomBits(streamOfX, i) % 4096);
  return x;
}

std::vector<double> matrixTimes(int streams, const std::vector<double>& vector) {
  const auto size = static_cast<int>(vector.size());
  std::vector<double> product(size);
  parallelFor(size, [&](int row) {
    double sum = 0;
    for (int column = 0; column < size; ++column) sum += entry(streams, row, column) * vector[column];
    product[row] = sum;
  });
  return product;
}

/// An edge x edge block of at(line, position), from the given start, with zeros past `size`.
template <class At>
std::vector<float> makeBlock(int size, int edge, int firstLine, int firstPosition, At at) {
  std::vector<float> block(static_cast<std::size_t>(edge) * edge);
  const int length = std::min(edge, size - firstPosition);
  parallelFor(std::min(edge, size - firstLine), [&](int line) {
    float* const out = &block[static_cast<std::size_t>(line) * edge];
    for (int i = 0; i < length; ++i) out[i] = at(firstLine + line, firstPosition + i);
  });
  return block;
}

}  // namespace

Matrices::Matrices(int size, int side)
    : size_(size), side_(side), edge_(divideUp(size, side * edgeMultiple) * edgeMultiple) {}

std::vector<float> Matrices::blockOfA(int rank) const {
  return makeBlock(size_, edge_, rank % side_ * edge_, rank / side_ * edge_,
                   [](int column, int row) { return entry(streamsOfA, row, column); });
}

std::vector<float> Matrices::blockOfB(int rank) const {
  return makeBlock(size_, edge_, rank / side_ * edge_, rank % side_ * edge_,
                   [](int row, int column) { return entry(streamsOfB, row, column); });
}

void Matrices::addBlockTimesX(int rank, const std::vector<float>& blockOfC,
                              std::vector<double>& product) const {
  const std::vector<double> x = randomX(size_);
  const int firstRow = rank / side_ * edge_;
  const int firstColumn = rank % side_ * edge_;
  const int columns = std::min(edge_, size_ - firstColumn);
  parallelFor(std::min(edge_, size_ - firstRow), [&](int row) {
    const float* const values = &blockOfC[static_cast<std::size_t>(row) * edge_];
    double sum = 0;
    for (int i = 0; i < columns; ++i) sum += values[i] * x[firstColumn + i];
    product[firstRow + row] += sum;
  });
}

double Matrices::errorOf(const std::vector<double>& product) const {
  const std::vector<double> expected = matrixTimes(streamsOfA, matrixTimes(streamsOfB, randomX(size_)));
  double difference = 0;
  double scale = 1;
  for (int row = 0; row < size_; ++row) {
    difference = worse(difference, std::abs(product[row] - expected[row]));
    scale = std::max(scale, std::abs(expected[row]));
  }
  return difference / scale;
}

}  // namespace samples
