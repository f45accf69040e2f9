#pragma once

#include "job.hpp"
#include "report.hpp"

namespace lapilli::cli {

Report run_info(Job& job);
Report run_generate(Job& job);
Report run_cholesky(Job& job);
Report run_solve(Job& job);
Report run_bench(Job& job);

}  // namespace lapilli::cli
