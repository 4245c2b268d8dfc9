#pragma once

// The OIDs of the built-in types that the client converts. They are the same in every server.

namespace mt::detail::postgres::oid {

inline constexpr unsigned boolean = 16;
inline constexpr unsigned bytea = 17;
inline constexpr unsigned int8 = 20;
inline constexpr unsigned int2 = 21;
inline constexpr unsigned int4 = 23;
inline constexpr unsigned text = 25;
inline constexpr unsigned oid = 26;
inline constexpr unsigned float4 = 700;
inline constexpr unsigned float8 = 701;
inline constexpr unsigned int2_array = 1005;
inline constexpr unsigned int4_array = 1007;
inline constexpr unsigned text_array = 1009;
inline constexpr unsigned varchar_array = 1015;
inline constexpr unsigned int8_array = 1016;
inline constexpr unsigned varchar = 1043;
inline constexpr unsigned date = 1082;
inline constexpr unsigned timestamp = 1114;
inline constexpr unsigned timestamptz = 1184;
inline constexpr unsigned numeric = 1700;
inline constexpr unsigned uuid = 2950;
/// From here on they are a database's own, such as its enums.
inline constexpr unsigned first_defined = 16384;

}  // namespace mt::detail::postgres::oid
