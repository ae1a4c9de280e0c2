// EXECUTE_COMMAND_LINE and SYSTEM, which fail as C's `system` does.
#include <cstdlib>
#include <cstring>

#include "flang-rt/runtime/terminator.h"
#include "flang-rt/runtime/tools.h"
#include "flang/Runtime/execute.h"

namespace Fortran::runtime {

// The standard's value of CMDSTAT for a processor that cannot execute commands.
constexpr int UNSUPPORTED = -1;
constexpr char REASON[] = "a Rove job cannot start processes";

void RTNAME(ExecuteCommandLine)(const Descriptor &command, bool, const Descriptor *exitstat, const Descriptor *cmdstat,
                                const Descriptor *cmdmsg, const char *file, int line) {
  Terminator terminator{file, line};
  const char *padded = command.OffsetElement();
  auto text = SaveDefaultCharacter(padded, TrimTrailingSpaces(padded, command.ElementBytes()), terminator);
  int status = std::system(text.get());

  // The standard requires this. Flang gives SYSTEM a CMDSTAT of its own, so
  // that one goes on.
  if (!cmdstat)
    terminator.Crash(
        "EXECUTE_COMMAND_LINE has failed, and has no CMDSTAT= to "
        "report that in");
  StoreIntToDescriptor(cmdstat, UNSUPPORTED, terminator);
  if (exitstat) StoreIntToDescriptor(exitstat, status, terminator);
  if (cmdmsg) CopyAndPad(cmdmsg->OffsetElement(), REASON, cmdmsg->ElementBytes(), std::strlen(REASON));
}

}  // namespace Fortran::runtime
