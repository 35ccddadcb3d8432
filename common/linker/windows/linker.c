#include "common/linker/windows/linker.h"

#include <winternl.h>

#include "common/file.h"
#include "common/linker/float_state.h"
#include "os/windows/process.h"

/* Where a 64-bit process's PEB has the address of the loader's lock. */
#define LOADER_LOCK_OFFSET 0x110

NTSYSAPI NTSTATUS NTAPI NtAreMappedFilesTheSame(void *image, void *view);
NTSYSAPI PEB *NTAPI RtlGetCurrentPeb(void);
NTSYSAPI ULONG NTAPI RtlIsCriticalSectionLockedByThread(CRITICAL_SECTION *section);

static struct sdc_mutex process_mutex;

void sdc_process_lock(void)
{
	sdc_os_mutex_lock(&process_mutex);
}

void sdc_process_unlock(void)
{
	sdc_os_mutex_unlock(&process_mutex);
}

bool sdc_loader_is_broken(void)
{
	void *lock;

	memcpy(&lock, (const char *)RtlGetCurrentPeb() + LOADER_LOCK_OFFSET, sizeof(lock));
	return lock && RtlIsCriticalSectionLockedByThread(lock);
}

/* A failure shows no dialog. */
static void *load(const wchar_t *path, DWORD flags, DWORD *code)
{
	const struct sdc_float_state before = sdc_float_state_get();
	DWORD error_mode = 0;
	HMODULE library;

	SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &error_mode);
	library = LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32 | flags);
	*code = library ? 0 : GetLastError();
	SetThreadErrorMode(error_mode, NULL);
	sdc_float_state_set(before);
	return library;
}

static bool loading_path(int fd, wchar_t path[SDC_WIDE_PATH_MAX])
{
	if (sdc_final_path(fd, path) != 0)
		return false;
	sdc_shorten_path(path);
	return true;
}

void *sdc_linker_load_held(int fd, DWORD *code)
{
	wchar_t path[SDC_WIDE_PATH_MAX];

	*code = ERROR_BAD_PATHNAME;
	return loading_path(fd, path) ? load(path, 0, code) : NULL;
}

void *sdc_linker_load_outside(const char *path, DWORD *code)
{
	wchar_t wide[SDC_WIDE_PATH_MAX];

	*code = ERROR_BAD_PATHNAME;
	if (sdc_wide_path(SDC_WORKING_FOLDER, path, wide) != 0)
		return NULL;
	sdc_shorten_path(wide);
	return load(wide, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR, code);
}

void *sdc_linker_load_system(const char *name)
{
	wchar_t wide[MAX_PATH];
	DWORD unused;

	return sdc_widen(name, wide, ARRAYSIZE(wide)) == 0 ? load(wide, 0, &unused) : NULL;
}

/* A name without a folder means System32, even if a DLL of that name is loaded from elsewhere. */
void *sdc_linker_load_external(const char *path, struct sdc_load_error *error)
{
	char system[SDC_PATH_MAX];
	DWORD code = ERROR_MOD_NOT_FOUND;
	void *library = NULL;

	if (path == sdc_base_name(path) && sdc_system_path(path, system))
		path = system;
	if (path != sdc_base_name(path))
		library = sdc_linker_load_outside(path, &code);
	if (!library && error) {
		error->shortage = sdc_errno_of(code) == ENOMEM ? ENOMEM : 0;
		snprintf(error->text, sizeof(error->text), "%.3000s: %s", path,
			sdc_os_error_text(sdc_errno_of(code)).text);
	}
	return library;
}

void sdc_linker_close(void *library)
{
	const struct sdc_float_state before = sdc_float_state_get();

	if (library)
		FreeLibrary(library);
	sdc_float_state_set(before);
}

static void *find_module(DWORD flags, const void *name_or_address)
{
	HMODULE library = NULL;

	return GetModuleHandleExW(flags, name_or_address, &library) ? library : NULL;
}

void *sdc_linker_open_loaded(const char *name)
{
	wchar_t wide[MAX_PATH];

	return sdc_widen(name, wide, ARRAYSIZE(wide)) == 0 ? find_module(0, wide) : NULL;
}

void *sdc_linker_open_loaded_at(int fd)
{
	wchar_t path[SDC_WIDE_PATH_MAX];

	return loading_path(fd, path) ? find_module(0, path) : NULL;
}

void sdc_linker_keep(void *library)
{
	find_module(
		GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, library);
}

void *sdc_linker_program(void)
{
	return GetModuleHandleW(NULL);
}

void *sdc_linker_at(const void *address)
{
	return find_module(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
			GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
		address);
}

bool sdc_linker_path(void *library, char path[SDC_PATH_MAX])
{
	wchar_t wide[SDC_WIDE_PATH_MAX];
	const DWORD length = GetModuleFileNameW(library, wide, ARRAYSIZE(wide));

	return length > 0 && length < ARRAYSIZE(wide) && sdc_narrow_path(wide, path) == 0;
}

char *sdc_linker_copy_name(void *library)
{
	wchar_t wide[SDC_WIDE_PATH_MAX] = L"";

	GetModuleFileNameW(library, wide, ARRAYSIZE(wide));
	return sdc_narrow_copy(wide);
}

/* Mapping an image runs none of its code. */
bool sdc_linker_is_file(void *library, int fd)
{
	HANDLE section =
		CreateFileMappingW(sdc_handle(fd), NULL, PAGE_READONLY | SEC_IMAGE, 0, 0, NULL);
	void *view = section ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0) : NULL;
	const bool same = view && NtAreMappedFilesTheSame(library, view) == 0;

	if (view)
		UnmapViewOfFile(view);
	if (section)
		CloseHandle(section);
	return same;
}

/* Beside PROGRAM.local, a DLL in that folder or in the program's wins even over a full path. */
static bool has_local_copy(const char *name, int fd)
{
	char program[SDC_PATH_MAX], folder[SDC_PATH_MAX], path[2 * SDC_PATH_MAX];
	struct sdc_file_info info;

	if (!sdc_linker_path(sdc_linker_program(), program))
		return false;
	snprintf(path, sizeof(path), "%s.local", program);
	if (sdc_os_info(SDC_WORKING_FOLDER, path, &info) != 0)
		return false;
	sdc_parent_path(folder, program);
	if (info.kind == SDC_FOLDER)
		snprintf(path, sizeof(path), "%s.local/%.255s", program, name);
	else
		snprintf(path, sizeof(path), "%s/%.255s", folder, name);
	return sdc_os_access(path) == 0 && !sdc_os_is_file_at(fd, path);
}

bool sdc_linker_is_redirected(const char *name, int fd)
{
	ACTCTX_SECTION_KEYED_DATA found = { .cbSize = sizeof(found) };
	wchar_t wide[MAX_PATH];

	return sdc_widen(name, wide, ARRAYSIZE(wide)) != 0 ||
		FindActCtxSectionStringW(
			0, NULL, ACTIVATION_CONTEXT_SECTION_DLL_REDIRECTION, wide, &found) ||
		has_local_copy(name, fd);
}

struct sdc_library sdc_library_of(void *handle)
{
	const char *start = handle;
	const IMAGE_NT_HEADERS *headers =
		(const void *)(start + ((const IMAGE_DOS_HEADER *)handle)->e_lfanew);

	return (struct sdc_library){ handle,
		{ start, start + headers->OptionalHeader.SizeOfImage } };
}

void *sdc_linker_find(void *handle, const char *name, const char *version)
{
	FARPROC function = GetProcAddress(handle, name);
	void *address;

	(void)version;
	memcpy(&address, &function, sizeof(address));
	return address;
}

int sdc_path_of_file(int fd, char path[SDC_PATH_MAX])
{
	wchar_t wide[SDC_WIDE_PATH_MAX];
	int error = sdc_final_path(fd, wide);

	return error ? error : sdc_narrow_path(wide, path);
}

bool sdc_system_path(const char *name, char path[SDC_PATH_MAX])
{
	wchar_t wide[MAX_PATH];
	const UINT length = GetSystemDirectoryW(wide, ARRAYSIZE(wide));
	char folder[SDC_PATH_MAX];

	return length > 0 && length < ARRAYSIZE(wide) && sdc_narrow_path(wide, folder) == 0 &&
		snprintf(path, SDC_PATH_MAX, "%s/%s", folder, name) < SDC_PATH_MAX;
}
