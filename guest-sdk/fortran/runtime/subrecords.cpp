// Unformatted records of 2 GiB and more, as gfortran and Intel's compiler store them.
//
// Such a record is split into subrecords, each between two markers that hold its length. The first marker is negative
// if another subrecord follows, and the second if one came before. Flang's library keeps a whole record in its buffer,
// so these functions join and split it there, and the rest of the library sees one long record.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "unit.h"

namespace Fortran::runtime::io {

constexpr std::int64_t MARKER = sizeof(std::int32_t);
constexpr std::int64_t LONGEST_SUBRECORD = INT32_MAX - 2 * MARKER;

// Returns false for a plain record, and for a damaged one, which the caller then reports.
bool ExternalFileUnit::JoinSubrecords(IoErrorHandler &handler) {
  auto marker = [&](std::int64_t at) -> std::int64_t { return static_cast<std::int32_t>(ReadHeaderOrFooter(at)); };
  auto reaches = [&](std::size_t end) { return ReadFrame(frameOffsetInFile_, end, handler) >= end; };
  std::int64_t start = recordOffsetInFrame_, end = start;
  if (marker(start) >= 0) return false;
  for (bool goes_on = true; goes_on;) {
    if (!reaches(end + MARKER)) return false;
    std::int64_t length = std::abs(marker(end)), second_marker = end == start ? length : -length;
    goes_on = marker(end) < 0;
    end += length + 2 * MARKER;
    if (!reaches(end) || marker(end - MARKER) != second_marker) return false;
  }

  // The parts move up to the last one, so that the record still ends where it does in the file.
  std::int64_t joined = end - MARKER;
  for (std::int64_t rest = end; rest > start;) {
    std::int64_t length = std::abs(marker(rest - MARKER));
    rest -= length + 2 * MARKER;
    joined -= length;
    std::memmove(Frame() + joined, Frame() + rest + MARKER, length);
  }
  recordOffsetInFrame_ = joined - MARKER;
  recordLength = end - joined;
  isJoined_ = true;
  return true;
}

// After a joined record the buffer differs from the file, and must not be read again.
void ExternalFileUnit::ForgetJoinedRecord(IoErrorHandler &handler) {
  if (std::exchange(isJoined_, false)) TruncateFrame(0, handler);
}

// Moves from the end of a record to the end of its first subrecord.
void ExternalFileUnit::BackspaceLaterSubrecords(IoErrorHandler &handler) {
  while (frameOffsetInFile_ > MARKER && ReadFrame(frameOffsetInFile_ - MARKER, MARKER, handler) >= MARKER) {
    std::int64_t marker = static_cast<std::int32_t>(ReadHeaderOrFooter(0));
    if (marker >= 0 || frameOffsetInFile_ < 2 * MARKER - marker) return;
    frameOffsetInFile_ -= 2 * MARKER - marker;
  }
}

// Gives a record that has been written its markers. Returns false if it is short enough for the caller to do that.
bool ExternalFileUnit::SplitLongRecord(IoErrorHandler &handler) {
  std::int64_t length = furthestPositionInRecord - MARKER;
  if (length <= LONGEST_SUBRECORD) return false;
  std::int64_t last = (length - 1) / LONGEST_SUBRECORD;
  furthestPositionInRecord = length + (last + 1) * 2 * MARKER;
  WriteFrame(frameOffsetInFile_, recordOffsetInFrame_ + furthestPositionInRecord, handler);

  auto put_marker = [&](char *at, std::int32_t value) {
    if (swapEndianness_) value = __builtin_bswap32(value);
    std::memcpy(at, &value, MARKER);
  };
  char *record = Frame() + recordOffsetInFrame_;
  for (std::int64_t index = last; index >= 0; index--) {
    std::int64_t before = index * LONGEST_SUBRECORD, part = std::min(length - before, LONGEST_SUBRECORD);
    char *subrecord = record + before + index * 2 * MARKER;
    std::memmove(subrecord + MARKER, record + MARKER + before, part);
    put_marker(subrecord, index < last ? -part : part);
    put_marker(subrecord + MARKER + part, index > 0 ? -part : part);
  }
  return true;
}

}  // namespace Fortran::runtime::io
