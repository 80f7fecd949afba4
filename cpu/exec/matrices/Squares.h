// Works on squares: the matrices of 8 x 8 elements of 16 bits that fill one
// register of a warp, row by row.

#ifndef GANTRY_CPU_EXEC_MATRICES_SQUARES_H
#define GANTRY_CPU_EXEC_MATRICES_SQUARES_H

#include <cstdint>

namespace gantry::cpu::ptx {

/// Transposes the square in these 32 words.
void transposeSquare(uint32_t *words);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_EXEC_MATRICES_SQUARES_H
