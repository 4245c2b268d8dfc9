#pragma once

#include <sync_frame/app.h>

/// Gives `app` the storefront's settings, clients and routes. The program and its tests both call it.
void describe_storefront(mt::App& app);
