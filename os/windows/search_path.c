/* Paths for the system's loader: finding a program or a DLL, and the form in which to name it. */
#include "os/windows/process.h"

/* The longest path that every function takes without the prefix. */
#define LONGEST_PLAIN_PATH (MAX_PATH - 13)

bool sdc_search_path(const char *name, char path[SDC_PATH_MAX])
{
	const char *rest = getenv("PATH");

	while (rest && *rest) {
		const bool quoted = *rest == '"';
		const char *folder = rest + quoted;
		const size_t length = strcspn(folder, quoted ? "\"" : ";");
		struct sdc_file_info info;

		rest = folder + length + strcspn(folder + length, ";");
		rest += *rest == ';';
		if (length >= sizeof("C:") && sdc_os_root_length(folder) >= sizeof("C:") &&
			snprintf(path, SDC_PATH_MAX, "%.*s/%s", (int)length, folder, name) <
				SDC_PATH_MAX &&
			sdc_os_info(SDC_WORKING_FOLDER, path, &info) == 0 &&
			info.kind == SDC_REGULAR_FILE)
			return true;
	}
	return false;
}

void sdc_shorten_path(wchar_t path[SDC_WIDE_PATH_MAX])
{
	char narrow[SDC_PATH_MAX];
	wchar_t again[SDC_WIDE_PATH_MAX], plain[SDC_WIDE_PATH_MAX];

	if (wcslen(path) <= LONGEST_PLAIN_PATH && sdc_narrow_path(path, narrow) == 0 &&
		sdc_wide_path(SDC_WORKING_FOLDER, narrow, again) == 0 && wcscmp(again, path) == 0 &&
		sdc_widen(narrow, plain, ARRAYSIZE(plain)) == 0 &&
		GetFullPathNameW(plain, ARRAYSIZE(again), again, NULL) > 0)
		wmemcpy(path, again, wcslen(again) + 1);
}
