// Serves AMD's hostcall protocol with one packet for each wave. The only
// service is printf.

#include "cpu/abi/Hostcall.h"

#include "cpu/abi/Operations.h"
#include "cpu/exec/common/Printf.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/PerThread.h"

#include <array>
#include <memory>

namespace gantry::cpu::amdgpu {
namespace {

constexpr uint32_t kPrintfService = 2;

/// A packet's header. This and the next three types have the layouts that AMD's
/// device library expects.
struct Header {
  uint64_t next, activeLanes;
  uint32_t service, isPending;
};

/// One lane's part of a packet: a descriptor, and then up to seven words of a
/// message.
using Payload = std::array<uint64_t, 8>;
constexpr uint64_t kBeginsMessage = 1, kEndsMessage = 2, kLengthShift = 5;

struct Signal {
  /// With no mailbox, the device only adds to the value.
  uint64_t kind, value, mailbox, eventId;
};

struct Buffer {
  Header *headers;
  Payload *payloads;
  Signal *doorbell;
  /// Each is the index and tag of the packet on top, or zero for an empty
  /// stack.
  uint64_t freeStack, readyStack;
  uint64_t indexMask;
};

struct Wave {
  Header header = {};
  std::array<Payload, simt::kMaxWarpSize> payloads = {};
  alignas(64) Signal doorbell = {};
  Buffer buffer = {&header, payloads.data(), &doorbell, 1, 0, 0};
  std::array<std::string, simt::kMaxWarpSize> messages;
  std::string text;
};

struct Waves : std::array<std::unique_ptr<Wave>,
                          simt::kMaxThreadsPerBlock / simt::kMinWarpSize> {};

Wave &waveAt(uint32_t index) {
  std::unique_ptr<Wave> &wave = PerThread<Waves>::get()[index];
  if (!wave)
    wave = std::make_unique<Wave>();
  return *wave;
}

/// Escapes text so that printf prints it as it is. With no arguments, %c prints
/// a NUL.
std::string asFormat(std::string_view text) {
  std::string format;
  for (const char c : text)
    format += c == '%' ? "%%" : c == '\0' ? "%c" : std::string(1, c);
  return format;
}

/// Adds a lane's payload to its message, and prints the message if that ends
/// it. A whole message is a word that is 1 for stderr, the format, and the
/// arguments.
void receive(Payload &payload, std::string &message, std::string &text) {
  uint64_t &descriptor = payload[0];
  if (descriptor & kBeginsMessage)
    message.clear();
  message.append(reinterpret_cast<const char *>(&payload[1]),
                 8 * (descriptor >> kLengthShift & 7));
  descriptor &= ~kBeginsMessage;
  if (!(descriptor & kEndsMessage) || message.size() < 8)
    return;
  const std::string printed =
      formatPrintfMessage(std::string_view(message).substr(8));
  if (message[0] & 1)
    writeOutput(printed, OutputStream::Err);
  else
    text += asFormat(printed);
  descriptor = printed.size();
}

} // namespace

void *hostcallBuffer(uint32_t wave) { return &waveAt(wave).buffer; }

void resetHostcalls() {
  for (std::unique_ptr<Wave> &wave : PerThread<Waves>::get())
    wave.reset();
}

const char *serveHostcall(uint32_t index) {
  Wave &wave = waveAt(index);
  if (wave.buffer.readyStack == 0)
    return nullptr;
  if (wave.header.service != kPrintfService) {
    notify(concat("the CPU device has no hostcall service ",
                  wave.header.service, "; it has only printf"));
    __builtin_trap();
  }
  wave.text.clear();
  for (size_t lane = 0; lane < simt::kMaxWarpSize; ++lane)
    if (wave.header.activeLanes >> lane & 1)
      receive(wave.payloads[lane], wave.messages[lane], wave.text);
  wave.buffer.readyStack = wave.header.isPending = 0;
  return wave.text.empty() ? nullptr : wave.text.c_str();
}

} // namespace gantry::cpu::amdgpu
