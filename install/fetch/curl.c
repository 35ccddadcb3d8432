#include "install/fetch/curl.h"

#include <string.h>

#include "common/util.h"

#define FUNCTION(name) \
	{ \
		"curl_" #name, offsetof(struct sdc_curl, name) \
	}

static const struct {
	const char *name;
	size_t offset;
} functions[] = {
	FUNCTION(global_init),
	FUNCTION(getdate),
	FUNCTION(easy_init),
	FUNCTION(easy_setopt),
	FUNCTION(easy_getinfo),
	FUNCTION(easy_strerror),
	FUNCTION(easy_cleanup),
	FUNCTION(multi_init),
	FUNCTION(multi_add_handle),
	FUNCTION(multi_remove_handle),
	FUNCTION(multi_perform),
	FUNCTION(multi_wait),
	FUNCTION(multi_info_read),
	FUNCTION(multi_cleanup),
};

/* Before libcurl 7.84, two threads must not initialise it at once. */
static bool initialise(const struct sdc_curl *curl)
{
	static struct sdc_mutex lock;
	static bool initialised;
	bool result;

	sdc_os_mutex_lock(&lock);
	initialised = initialised || curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	result = initialised;
	sdc_os_mutex_unlock(&lock);
	return result;
}

bool sdc_curl_load(struct sdc_curl *curl, struct sdc_load_error *error)
{
	void *library = NULL;

	for (size_t i = 0; !library && sdc_curl_names[i]; i++)
		library = sdc_linker_load_external(sdc_curl_names[i], i == 0 ? error : NULL);
	if (!library)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(functions); i++) {
		void *address = sdc_linker_find(library, functions[i].name, NULL);

		if (!address) {
			snprintf(
				error->text, sizeof(error->text), "it lacks %s", functions[i].name);
			return false;
		}
		memcpy((char *)curl + functions[i].offset, &address, sizeof(address));
	}
	snprintf(error->text, sizeof(error->text), "curl_global_init failed");
	return initialise(curl);
}
