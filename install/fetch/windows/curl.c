/* The parts of using libcurl that are particular to Windows, where it is linked in. */
#include "install/fetch/curl.h"

bool sdc_curl_find(struct sdc_curl *curl, struct sdc_load_error *error)
{
	(void)error;
#define TAKE(name) curl->name = curl_##name;
	SDC_CURL_FUNCTIONS(TAKE)
	return true;
}

curl_socket_t sdc_curl_open_socket(
	void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
	(void)context;
	(void)purpose;
	return WSASocketW(address->family, address->socktype, address->protocol, NULL, 0,
		WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}
