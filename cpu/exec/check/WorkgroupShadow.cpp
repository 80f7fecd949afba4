// Makes the shadow of workgroup memory, and splits and marks its cells.

#include "cpu/exec/check/WorkgroupShadow.h"

#include <algorithm>

namespace gantry::cpu::check {

void WorkgroupShadow::clear() {
  cells = Mapping((kBytes / 4 + kBytes) * sizeof(Cell));
  wordCells = reinterpret_cast<Cell *>(cells.data());
  byteCells = wordCells + kBytes / 4;
}

void WorkgroupShadow::split(size_t word) {
  std::fill_n(byteCells + 4 * word, 4, wordCells[word]);
  wordCells[word].write = splitMark();
}

void WorkgroupShadow::mark(size_t first, size_t bytes, Epoch flags) {
  forEachCell(first, bytes,
              [&](Cell &cell, size_t, size_t) { cell.write |= flags; });
}

void WorkgroupShadow::unmark(size_t first, size_t bytes, Epoch flags) {
  forEachCell(first, bytes,
              [&](Cell &cell, size_t, size_t) { cell.write &= ~flags; });
}

std::pair<Epoch, size_t>
WorkgroupShadow::findWriteSince(size_t first, size_t bytes, Time time) {
  std::pair<Epoch, size_t> found = {};
  forEachCell(first, bytes, [&](const Cell &cell, size_t offset, size_t) {
    const Epoch latest =
        std::max({cell.write, cell.updates[0], cell.updates[1]});
    if (latest >= time && !found.first)
      found = {latest, offset};
  });
  return found;
}

} // namespace gantry::cpu::check
