/* The parts of using libcurl that are particular to Linux. */
#include "install/fetch/curl.h"

#include <sys/socket.h>

/* Debian builds one for each TLS library, and a system may have any of them. */
const char *const sdc_curl_names[] = { "libcurl.so.4", "libcurl-gnutls.so.4", NULL };

curl_socket_t sdc_curl_open_socket(
	void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

	(void)context;
	(void)purpose;
	return fd >= 0 && sdc_os_move_high(&fd) == 0 ? fd : CURL_SOCKET_BAD;
}
