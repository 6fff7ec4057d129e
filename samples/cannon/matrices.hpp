// The matrices that the sample multiplies, and the check of their product.
#pragma once

#include <vector>

namespace samples {

/// Entries are eighths in [-1, 1), so up to this size no sum in the product or its check is ever rounded.
constexpr int largestMatrix = 1 << 17;

/// Two size x size matrices, cut into side x side blocks and padded with zeros.
class Matrices {
 public:
  Matrices(int size, int side);

  int edge() const { return edge_; }

  /// A rank's first blocks, laid out as Blocks describes.
  std::vector<float> blockOfA(int rank) const;
  std::vector<float> blockOfB(int rank) const;

  // Freivalds's check: C x must equal A (B x) for a random x. It takes quadratic time, yet no single
  // wrong element escapes it, since x has no zeros and the arithmetic is exact.

  /// Adds a rank's block of C, times x, to `product`.
  void addBlockTimesX(int rank, const std::vector<float>& blockOfC, std::vector<double>& product) const;

  /// How far `product` is from A (B x), relative to the largest element of that.
  double errorOf(const std::vector<double>& product) const;

 private:
  int size_;
  int side_;
  int edge_;
};

}  // namespace samples
