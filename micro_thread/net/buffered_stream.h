#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/net/framing.h>
#include <micro_thread/net/stream.h>

#include <memory>

namespace mt {

class BufferedStream;

namespace detail {
/// Sends what is unsent now, and ends the output, so that both leave in one packet. The observer is not told.
/// If it returns false, the output may still be open, and what is left goes out as usual.
[[nodiscard]] bool send_with_fin(BufferedStream& stream) noexcept;
}  // namespace detail

/// A stream that the scheduler itself reads and writes, for servers and clients that share a connection among
/// many micro-threads. None of its calls parks. All that is written in one round leaves in one send, and
/// while it is idle it holds no stack and no buffer. It reads only when asked to; bound what you write by
/// `unsent`.
///
/// Use and destroy it on the scheduler that opened it.
class BufferedStream {
 public:
  /// Its functions run in the scheduler's loop, on a borrowed stack. They must not park, nor destroy or
  /// release any BufferedStream: have them wake a micro-thread.
  class Observer {
   public:
    /// The read that `read_more` asked for is over: `input` has grown, or `read_error` is set.
    virtual void on_input() noexcept = 0;
    /// `unsent` has shrunk, or `write_error` is set.
    virtual void on_output() noexcept = 0;

   protected:
    Observer() = default;
    ~Observer() = default;
  };

  /// Takes over `stream`, on which no micro-thread may be waiting. `input` is what was read from it earlier.
  [[nodiscard]] static Result<BufferedStream> open(Stream stream, Observer& observer,
                                                   std::string_view input = {});
  BufferedStream(BufferedStream&& other) noexcept;
  BufferedStream& operator=(BufferedStream&& other) noexcept;
  /// Closes the stream, and drops what is unsent.
  ~BufferedStream();

  /// Asks for one more read, unless one is under way or the input has ended. It ends the life of earlier
  /// views.
  void read_more();
  /// What has been read and not consumed.
  [[nodiscard]] std::string_view input() const noexcept;
  /// Drops that many bytes from the front of `input`.
  void consume(std::size_t bytes) noexcept;
  /// Consumes and returns the frame at the front of `input`; empty if it is not whole yet.
  [[nodiscard]] Result<std::string_view> next_frame(const Framing& framing);
  /// The same, as bytes of the caller's own. A large frame is not copied, but takes the memory along.
  [[nodiscard]] Result<Buffer> take_frame(const Framing& framing);
  /// Why no more input will come: `Errc::end_of_stream`, or a failure. Empty until then. Under TLS, a close
  /// between two records is the end of the stream, even with no close_notify.
  [[nodiscard]] std::error_code read_error() const noexcept;

  /// Queues `bytes`, to leave when the round ends. After a `write_error` it does nothing.
  void write(std::string_view bytes);
  void write(Buffer&& bytes);
  /// Bytes that were written and that the kernel has not taken.
  [[nodiscard]] std::size_t unsent() const noexcept;
  /// Why nothing more can be sent. Empty until a send fails.
  [[nodiscard]] std::error_code write_error() const noexcept;

  /// The bytes that its buffers take now.
  struct Memory {
    std::size_t input = 0;      ///< For input.
    std::size_t output = 0;     ///< For output.
    std::size_t announced = 0;  ///< The size of the frame that is arriving, if its framing has told that.
  };
  /// What its buffers take now.
  [[nodiscard]] Memory memory() const noexcept;

  /// For its addresses, its options and `shutdown_write`. Do not read, write or close it.
  [[nodiscard]] Stream& stream() noexcept;
  [[nodiscard]] const Stream& stream() const noexcept;
  /// Gives the stream back, and drops the input and what is unsent. Nothing else may be called afterwards.
  [[nodiscard]] Stream release() &&;

 private:
  friend bool detail::send_with_fin(BufferedStream& stream) noexcept;
  class State;
  explicit BufferedStream(std::unique_ptr<State> state) noexcept;

  std::unique_ptr<State> state_;
};

}  // namespace mt
