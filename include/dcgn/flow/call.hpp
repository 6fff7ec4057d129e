// One run of a task, as its body sees it.
#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "dcgn/flow/element.hpp"
#include "dcgn/flow/view.hpp"

struct CUstream_st;  // cudaStream_t points to this

namespace dcgn::flow {

struct Geometry {
  Extent grid, block;
  std::size_t sharedBytes = 0;
};

namespace detail {

class Device;
struct Invocation;
template <class Parameter>
struct Binding;

}  // namespace detail

/// The views are in host memory for a CPU task, and in device memory for a GPU task.
class Call {
 public:
  /// For the engine.
  Call(const detail::Invocation& invocation, detail::Device* device)
      : invocation_(invocation), device_(device) {}

  template <class T>
  View<const T> in(std::string_view port) const {
    return viewOf<const T>(find(port, detail::Element::of<T>(), false));
  }

  /// Its elements start out undefined.
  template <class T>
  View<T> out(std::string_view port) const {
    return viewOf<T>(find(port, detail::Element::of<T>(), true));
  }

  // The rest is for GPU tasks.

  /// Where all of the task's work must be queued. Its device is current.
  CUstream_st* stream() const;
  Geometry geometry() const;

  /// Queues a kernel on stream(), with geometry().
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), const Arguments&... arguments) const {
    std::tuple<Parameters...> values(arguments...);
    auto addresses = std::apply(
        [](auto&... value) { return std::array<void*, sizeof...(Parameters)>{std::addressof(value)...}; },
        values);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a parameter may be a pointer
    const std::array<std::size_t, sizeof...(Parameters)> sizes{sizeof(Parameters)...};
    launchBytes(reinterpret_cast<const void*>(kernel), addresses.data(), {sizes.data(), {sizes.size()}});
  }

 private:
  template <class Parameter>
  friend struct detail::Binding;

  template <class T>
  static View<T> viewOf(View<char> bytes) {
    return {reinterpret_cast<T*>(bytes.data), bytes.extent};
  }

  View<char> find(std::string_view port, detail::Element element, bool output) const;
  View<char> argument(std::size_t index) const;
  void launchBytes(const void* kernel, void** arguments, View<const std::size_t> sizes) const;

  const detail::Invocation& invocation_;
  detail::Device* device_;
};

using Body = std::function<void(const Call&)>;

namespace detail {

/// A kernel's parameter that a port supplies.
struct Parameter {
  Element element;
  bool writes;
};

template <class Parameter>
struct Binding {
  static_assert(!std::is_same_v<Parameter, Parameter>,
                "a port's parameter is a pointer or a flow::View; pass a constant for each later parameter");
};

template <class T>
struct Binding<View<T>> {
  static Parameter parameter() { return {Element::of<T>(), !std::is_const_v<T>}; }
  static View<T> from(const Call& call, std::size_t index) { return Call::viewOf<T>(call.argument(index)); }
};

template <class T>
struct Binding<T*> : Binding<View<T>> {
  static T* from(const Call& call, std::size_t index) { return Binding<View<T>>::from(call, index).data; }
};

/// What a task runs. Only a kernel task has the last two.
struct Code {
  bool onGpu;
  Body body;
  const void* kernel = nullptr;
  std::vector<Parameter> parameters{};
};

template <class... Parameters, std::size_t... Ports, class... Constants>
Code bindKernel(void (*kernel)(Parameters...), std::index_sequence<Ports...>, Constants... constants) {
  using All = std::tuple<Parameters...>;
  const auto body = [=](const Call& call) {
    call.launch(kernel, Binding<std::tuple_element_t<Ports, All>>::from(call, Ports)..., constants...);
  };
  return {true,
          body,
          reinterpret_cast<const void*>(kernel),
          {Binding<std::tuple_element_t<Ports, All>>::parameter()...}};
}

}  // namespace detail
}  // namespace dcgn::flow
