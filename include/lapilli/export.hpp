#pragma once

/// Marks the public interface. The library's other symbols are for its own command and modules.
#define LAPILLI_API __attribute__((visibility("default")))
