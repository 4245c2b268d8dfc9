#pragma once

#include <micro_thread/base/buffer.h>

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <string>

namespace mt::detail::postgres {

/// A result's rows, as the server's text.
struct Table {
  struct Column {
    std::string name;
    unsigned type;
  };
  /// It begins where the one before it ends.
  struct Cell {
    std::uint64_t end : 63;
    std::uint64_t is_null : 1;
  };

  boost::container::small_vector<Column, 4> columns;
  boost::container::small_vector<Cell, 4> cells;
  Buffer text;
  std::size_t rows = 0;
  std::uint64_t affected = 0;
};

}  // namespace mt::detail::postgres
