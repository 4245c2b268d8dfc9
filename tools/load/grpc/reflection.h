#pragma once

#include <google/protobuf/descriptor_database.h>
#include <load/plan.h>

namespace load {

/// Asks the server for the file that declares `service`, and for all that it imports. Throws
/// `std::invalid_argument` if it has no such service, and `std::runtime_error` for any other failure.
void fetch_descriptors(const Plan& plan, const std::string& service,
                       google::protobuf::SimpleDescriptorDatabase& into);

}  // namespace load
