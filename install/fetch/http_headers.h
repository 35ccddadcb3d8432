/* What the headers of an HTTP answer say. */
#ifndef SDC_INSTALL_FETCH_HTTP_HEADERS_H
#define SDC_INSTALL_FETCH_HTTP_HEADERS_H

#include "install/fetch/curl.h"
#include "install/fetch/http.h"

struct sdc_http_headers {
	bool has_range, has_retry_after, has_challenge, is_page;
	struct sdc_http_response range;
	uint64_t length;
	int64_t retry_after_ms;
	const char *encoding; /* its compression, or NULL */
};

/* Takes one line. A status line starts @headers afresh. */
void sdc_http_headers_add(struct sdc_http_headers *headers, const struct sdc_curl *curl,
	const char *bytes, size_t size);

#endif
