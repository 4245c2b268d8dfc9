#include <micro_thread/base/buffer.h>

#include <micro_thread/base/detail/block_cache.h>

#include <algorithm>
#include <cstring>
#include <ostream>

namespace mt {

Buffer::Buffer(std::string_view bytes) {
  if (bytes.empty()) return;
  capacity_ = detail::block_size(bytes.size());
  data_ = static_cast<char*>(detail::allocate_block(capacity_));
  size_ = bytes.size();
  std::memcpy(data_, bytes.data(), size_);
}

Buffer Buffer::copy_with_capacity(std::size_t capacity) const {
  Buffer copy;
  copy.capacity_ = detail::block_size(capacity);
  copy.data_ = static_cast<char*>(detail::allocate_block(copy.capacity_));
  copy.size_ = size_;
  view().copy(copy.data_, size_);
  return copy;
}

void Buffer::release() noexcept { detail::free_block(data_, capacity_); }

void Buffer::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  if (data_ != nullptr) {
    *this = copy_with_capacity(capacity);
    return;
  }
  data_ = static_cast<char*>(detail::allocate_block(capacity));
  capacity_ = detail::block_size(capacity);
}

void Buffer::resize(std::size_t size) {
  if (size > capacity_) reserve(std::max(size, 2 * size_));
  size_ = size;
}

void Buffer::append(std::string_view bytes) {
  const std::size_t total = size_ + bytes.size();
  Buffer old;  // Keeps `bytes` alive if they are our own.
  if (total > capacity_) old = std::exchange(*this, copy_with_capacity(std::max(total, 2 * size_)));
  bytes.copy(end(), bytes.size());  // Not ranges::copy, which GCC 12 makes a loop.
  size_ = total;
}

std::ostream& operator<<(std::ostream& out, const Buffer& buffer) { return out << buffer.view(); }

}  // namespace mt
