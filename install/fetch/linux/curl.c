/*
 * libcurl is loaded when it is first needed, and never unloaded. It brings dozens of libraries with
 * it, which would slow down or prevent the start of a program that may never use the network.
 */
#include "install/fetch/curl.h"

#include <string.h>
#include <sys/socket.h>

#include "common/util.h"

#define FUNCTION(name) { "curl_" #name, offsetof(struct sdc_curl, name) },

static const struct {
	const char *name;
	size_t offset;
} functions[] = { SDC_CURL_FUNCTIONS(FUNCTION) };

bool sdc_curl_find(struct sdc_curl *curl, struct sdc_load_error *error)
{
	void *library = sdc_linker_load_external("libcurl.so.4", error);

	/* Debian builds one for each TLS library, and a system may have any of them. */
	if (!library)
		library = sdc_linker_load_external("libcurl-gnutls.so.4", NULL);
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
	return true;
}

const char *sdc_curl_default_bundle(void)
{
	return NULL;
}

curl_socket_t sdc_curl_open_socket(
	void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

	(void)context;
	(void)purpose;
	return fd >= 0 && sdc_os_move_high(&fd) == 0 ? fd : CURL_SOCKET_BAD;
}
