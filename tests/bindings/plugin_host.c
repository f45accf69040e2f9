/* plugin_host [local|global PLUGIN INFO]...
 *
 * Loads all the plugins, and then checks the `info` that each gets from its LAPACK. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  for (int i = 1; i + 2 < argc; i += 3) {
    if (!dlopen(argv[i + 1], RTLD_NOW | (strcmp(argv[i], "global") ? RTLD_LOCAL : RTLD_GLOBAL))) {
      puts(dlerror());
      return 1;
    }
  }
  int failures = 0;
  /* The second round gets the answers that the drop-in has kept. */
  for (int round = 0; round < 2; ++round) {
    for (int i = 1; i + 2 < argc; i += 3) {
      int (*solve)(void) = NULL;
      *(void**)&solve = dlsym(dlopen(argv[i + 1], RTLD_NOW | RTLD_NOLOAD), "solve");
      const int info = solve();
      printf("%s: info = %d, and should be %s\n", argv[i + 1], info, argv[i + 2]);
      failures += info != atoi(argv[i + 2]);
    }
  }
  return failures;
}
