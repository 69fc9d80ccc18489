#include "bpf/settings.h"

const volatile struct settings settings = {};
struct live live;
