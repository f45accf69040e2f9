#pragma once

#include <span>

#include "io/table_cells.hpp"

namespace lapilli::io {

/// How a table is written, as far as its first lines show.
struct TableHead {
  char delimiter = ',';
  /// The titles and headers above the numbers, counted as TableLines gives them.
  Index headings = 0;
  /// 1 if the first column holds the rows' labels, and otherwise 0.
  Index label_columns = 0;
};

/// Throws FileError if the file holds no rows of numbers.
TableHead read_table_head(const Path& path);

/// Whether the cells are written 0, 1, 2, ... or 1, 2, 3, ...
bool counts_up(std::span<const std::string_view> cells);

}  // namespace lapilli::io
