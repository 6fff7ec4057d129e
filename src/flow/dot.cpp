// Graphviz export. Nodes are numbered, so a program's names appear only inside quoted labels.
#include "model.hpp"
#include "refuse.hpp"

namespace dcgn::flow {
namespace {

/// Within a label, Graphviz also reads backslash sequences and HTML's entities.
std::string label(const std::string& text) {
  std::string result = "label=\"";
  for (const char c : text) {
    switch (c) {
      case '"': result += "\\\""; break;
      case '\\': result += "\\\\"; break;
      case '&': result += "&amp;"; break;
      case '\n': result += "\\n"; break;
      default: result += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return result + '"';
}

std::string outerNode(const detail::Channel& channel) {
  if (!channel.remote) return label(channel.to.task != nullptr ? "push" : "pull") + ", shape=plaintext";
  return label(fmt::format("rank {}, channel {}", channel.remote->rank, channel.remote->number)) +
         ", shape=cds";
}

}  // namespace

std::string Graph::dot() const {
  const auto lock = detail::acquire(state_->core->mutex);
  std::string text = fmt::format("digraph {{\n  {};\n", label(state_->name));
  for (const detail::TaskState& task : state_->tasks)
    text +=
        fmt::format("  task{} [{}, shape={}];\n", task.id, label(task.name), task.onGpu ? "box" : "ellipse");

  int outerNodes = 0;
  for (const detail::Channel& channel : state_->channels) {
    std::string ports;
    const auto nodeOf = [&](const detail::ChannelEnd& end) {
      if (end.task == nullptr) {
        text += fmt::format("  end{} [{}];\n", ++outerNodes, outerNode(channel));
        return fmt::format("end{}", outerNodes);
      }
      ports += (ports.empty() ? "" : " to ") + end.state().name;
      return fmt::format("task{}", end.task->id);
    };
    const std::string from = nodeOf(channel.from), to = nodeOf(channel.to);
    const bool sticky = channel.feeds(detail::PortState::Role::sticky);
    const std::string room = sticky ? "sticky" : fmt::format("capacity {}", channel.capacity);
    text += fmt::format("  {} -> {} [{}{}];\n", from, to,
                        label(fmt::format("{}\n{}\n{}", ports, channel.layout().describe(), room)),
                        sticky ? ", style=dashed" : "");
  }
  return text + "}\n";
}

}  // namespace dcgn::flow
