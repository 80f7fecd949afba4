// Keeps this library's static objects alive while the process exits. A kernel
// that is still queued may be compiled then, and LLVM has hundreds of them.
//
// The linker's --wrap sends the library's own calls here.

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

extern void *__dso_handle;

int __real___cxa_atexit(void (*handler)(void *), void *argument, void *library);

int __wrap___cxa_atexit(void (*)(void *), void *, void *) { return 0; }

int __wrap_atexit(void (*handler)()) {
  return __real___cxa_atexit(
      [](void *own) { reinterpret_cast<void (*)()>(own)(); },
      reinterpret_cast<void *>(handler), &__dso_handle);
}

} // extern "C"
// NOLINTEND(readability-identifier-naming)
