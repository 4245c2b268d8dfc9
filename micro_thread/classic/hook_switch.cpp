// Part of mt-hook, not of libmt.

#include <micro_thread/base/internal/report.h>
#include <micro_thread/classic/internal/convert.h>
#include <micro_thread/classic/mt_sys_hook.h>
#include <micro_thread/hook/hook.h>

int mt_set_hook_flag() {
  const mt::Result<void> set = mt::set_hooks(true);
  if (set) return 0;
  mt::detail::warn(set.error().message());  // The original cannot fail, so its users do not look.
  mt::detail::set_errno(set.error());
  return -1;
}

void mt_unset_hook_flag() { (void)mt::set_hooks(false); }

int mt_hook_active() { return mt::hooks_active() ? 1 : 0; }
