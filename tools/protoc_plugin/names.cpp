#include "names.h"

#include <fmt/format.h>
#include <google/protobuf/compiler/cpp/names.h>
#include <google/protobuf/descriptor.pb.h>

#include <cctype>
#include <map>
#include <set>
#include <sstream>

namespace mt::protoc {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t"
    " class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend"
    " goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private"
    " protected public register reinterpret_cast requires return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename typeof"
    " union unsigned using virtual void volatile wchar_t while xor xor_eq ";
constexpr std::string_view macros = " EOF NULL assert errno linux offsetof stderr stdin stdout unix ";
/// `App::client` and users need these of a client's base class.
constexpr std::string_view channel_members = " Channel Options configure stats ";

bool is_in(std::string_view list, const std::string& word) {
  return list.find(fmt::format(" {} ", word)) != std::string_view::npos;
}

bool is_reserved(const std::string& name) {
  return is_in(keywords, name) || is_in(macros, name) || is_in(channel_members, name);
}

std::vector<std::string> package_parts(const pb::FileDescriptor& file) {
  std::vector<std::string> parts;
  std::istringstream package(std::string(file.package()));
  for (std::string part; std::getline(package, part, '.');) parts.push_back(part);
  return parts;
}

/// protoc 3 writes code for these packages that does not compile, and the compiler's errors hide the cause.
std::string find_bad_package(const pb::FileDescriptor& file) {
  if constexpr (GOOGLE_PROTOBUF_VERSION >= 4'000'000) return {};
  for (const std::string& part : package_parts(file)) {
    if (is_in(keywords, part) || (part == "std" && file.message_type_count() > 0))
      return fmt::format("protoc's C++ cannot have `{}` in a namespace: rename package {}", part,
                         file.package());
  }
  return {};
}

/// Notes what has each name in the namespace of `package`, from `file` and all that it imports.
void collect_names(const pb::FileDescriptor& file, const std::string& package,
                   std::set<const pb::FileDescriptor*>& seen,
                   std::multimap<std::string, std::string>& owners) {
  if (!seen.insert(&file).second) return;
  for (int index = 0; index < file.dependency_count(); ++index)
    collect_names(*file.dependency(index), package, seen, owners);
  if (file.package() != package) return;
  const auto note = [&](std::string name, const char* what, const auto& owner) {
    owners.emplace(std::move(name), fmt::format("{} {} in {}", what, owner.full_name(), file.name()));
  };
  for (int index = 0; index < file.message_type_count(); ++index)
    note(std::string(file.message_type(index)->name()), "message", *file.message_type(index));
  for (int index = 0; index < file.enum_type_count(); ++index) {
    const pb::EnumDescriptor& type = *file.enum_type(index);
    note(std::string(type.name()), "enum", type);
    for (int value = 0; value < type.value_count(); ++value)
      note(std::string(type.value(value)->name()), "enum value", *type.value(value));
  }
  for (int index = 0; index < file.service_count(); ++index) {
    const pb::ServiceDescriptor& service = *file.service(index);
    if (file.options().cc_generic_services())
      note(std::string(service.name()), "the class that cc_generic_services makes for", service);
    note(service_class_of(service), "the class for service", service);
    note(client_class_of(service), "the client of service", service);
  }
}

}  // namespace

std::string stem_of(const pb::FileDescriptor& file) { return pb::compiler::cpp::StripProto(file.name()); }

std::string namespace_of(const pb::FileDescriptor& file) {
  std::string name;
  for (const std::string& part : package_parts(file))
    name += fmt::format("{}{}{}", name.empty() ? "" : "::", part, is_in(keywords, part) ? "_" : "");
  return name;
}

std::string class_of(const pb::Descriptor& message) {
  return pb::compiler::cpp::QualifiedClassName(&message);
}

std::string descriptor_table_of(const pb::FileDescriptor& file) {
  std::string name = "::descriptor_table_";
  for (const char letter : file.name()) {
    const auto byte = static_cast<unsigned char>(letter);
    name += std::isalnum(byte) != 0 ? std::string(1, letter) : fmt::format("_{:x}", byte);
  }
  return name;
}

std::string service_class_of(const pb::ServiceDescriptor& service) {
  std::string name(service.name());
  if (!name.ends_with("Service")) name += "Service";
  return name;
}

std::string client_class_of(const pb::ServiceDescriptor& service) {
  return std::string(service.name()) + "Client";
}

std::vector<std::string> functions_of(const pb::ServiceDescriptor& service) {
  const std::set<std::string> classes{service_class_of(service), client_class_of(service)};
  std::set<std::string> taken = classes;
  for (int index = 0; index < service.method_count(); ++index) taken.emplace(service.method(index)->name());
  std::vector<std::string> functions;
  for (int index = 0; index < service.method_count(); ++index) {
    std::string name(service.method(index)->name());
    if (is_reserved(name) || classes.contains(name)) {
      while (!taken.insert(name).second) name += '_';
    }
    functions.push_back(std::move(name));
  }
  return functions;
}

std::string find_clash(const pb::FileDescriptor& file) {
  std::set<const pb::FileDescriptor*> seen;
  std::multimap<std::string, std::string> owners;
  collect_names(file, std::string(file.package()), seen, owners);
  for (int index = 0; index < file.service_count(); ++index) {
    const pb::ServiceDescriptor& service = *file.service(index);
    for (const std::string& name : {service_class_of(service), client_class_of(service)}) {
      if (owners.count(name) < 2) continue;
      const auto first = owners.lower_bound(name);
      return fmt::format("{} and {} would both be named {} in C++: rename one", first->second,
                         std::next(first)->second, name);
    }
  }
  return find_bad_package(file);
}

}  // namespace mt::protoc
