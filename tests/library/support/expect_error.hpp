#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>

namespace lapilli::testing {

/// Fails the test unless `call` throws an `Expected` whose message contains `words`.
template <class Expected, class Call>
std::optional<Expected> expect_error(const Call& call, const std::string& words) {
  try {
    call();
  } catch (const Expected& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, error.what());
    return error;
  }
  ADD_FAILURE() << "no error that says: " << words;
  return {};
}

}  // namespace lapilli::testing
