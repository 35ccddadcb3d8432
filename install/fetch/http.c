/*
 * Redirects are followed here rather than by libcurl, so that each address is checked before it is
 * used, whatever libcurl's version. libcurl itself reads the proxy variables.
 */
#include "install/fetch/http.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "install/fetch/exit.h"
#include "install/fetch/http_errors.h"
#include "install/fetch/http_headers.h"
#include "install/fetch/url.h"

#define MAX_REDIRECTS 10
#define POLL_MS 100
#define RECEIVE_SIZE (128 * KIB)
#define MAX_BUFFERED (16 * MIB)
#define MAX_REDIRECT_BODY MIB
#define LEAST_PER_TIMEOUT KIB
#define MAX_HELD_BACK MIB
#define HELD_BACK_SPREAD (64 * KIB)

/* Older headers lack these. With the first two, libcurl leaves an unwanted name lookup running. */
#define QUICK_EXIT ((CURLoption)322)
#define MULTI_QUICK_EXIT ((CURLMoption)21)
#define AUTH_ERROR ((CURLcode)94)

/* Nothing is decoded: ranges would be of the encoded bytes, and a tar.gz often has the label. */
static char unencoded[] = "Accept-Encoding: identity";

/* Azure Blob Storage takes a token only with this header, and may be behind any host name. */
static char azure_version[] = "x-ms-version: 2017-11-09";

/* The state of one request. */
struct request {
	bool active, done, sent_token;
	CURLcode result;
	long code;
	struct sdc_http_headers headers;
	uint64_t received, counted; /* @counted of those bytes came before @waited_ms began */
	int64_t waited_ms;
	size_t taken; /* of the buffer */
};

struct sdc_http {
	struct sdc_exit_guard guard;
	struct sdc_curl curl;
	CURLM *multi;
	CURL *easy;
	struct sdc_transfer *transfer;
	struct sdc_http_failure *failure;
	const char *url, *name;
	char *location; /* where redirects last led, or NULL */
	bool answered;
	unsigned long offered, tried, scheme; /* the proxy's ways to authenticate, as CURLAUTH_* */
	uint64_t missing; /* of the last answer that stopped short, or 0 */
	bool renews; /* a location has been refused, so each is now used only once */
	struct sdc_text authorization, buffer;
	struct curl_slist token_headers[2], header; /* one list; @header goes to every host */
	struct request request;
	char error[CURL_ERROR_SIZE];
};

#define SET(http, option, value) ((http)->curl.easy_setopt((http)->easy, option, value) == CURLE_OK)

#define fail(http, how, ...) sdc_http_fail((http)->failure, how, shown(http).text, __VA_ARGS__)

static struct sdc_shown_address shown(const struct sdc_http *http)
{
	struct sdc_shown_address name;

	if (http->location && !sdc_url_same_origin(http->url, http->location))
		snprintf(name.text, sizeof(name.text), "%.150s (redirected to %.88s)", http->name,
			sdc_address_shown(http->location).text);
	else
		snprintf(name.text, sizeof(name.text), "%s", http->name);
	return name;
}

static enum sidecar_status fail_memory(struct sdc_http *http)
{
	return sdc_http_fail_transfer(http->failure, NULL, CURLE_OUT_OF_MEMORY, "", false);
}

static enum sidecar_status fail_cancelled(struct sdc_http *http)
{
	*http->failure = (struct sdc_http_failure){ .retry = SDC_HTTP_FINAL };
	return sdc_fail_cancelled(&http->failure->report);
}

static size_t on_header(char *bytes, size_t one, size_t size, void *context)
{
	struct sdc_http *http = context;

	sdc_http_headers_add(&http->request.headers, &http->curl, bytes, size);
	return one * size;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
	struct sdc_http *http = context;

	if (http->buffer.length > MAX_BUFFERED)
		return 0;
	sdc_text_append(&http->buffer, bytes, size);
	http->request.received += size;
	return http->buffer.failed ? 0 : one * size;
}

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && value[0] ? value : NULL;
}

/* The curl program reads these variables, but its library does not. */
static void set_certificates(struct sdc_http *http)
{
	const char *bundle = variable("CURL_CA_BUNDLE"), *folder = variable("SSL_CERT_DIR");

	if (!bundle)
		bundle = variable("SSL_CERT_FILE");
	if (!bundle)
		bundle = sdc_curl_default_bundle();
	/* A libcurl that lacks one of these options then refuses the certificate. */
	if (bundle)
		(void)(SET(http, CURLOPT_CAINFO, bundle) &&
			SET(http, CURLOPT_PROXY_CAINFO, bundle));
	if (folder)
		(void)(SET(http, CURLOPT_CAPATH, folder) &&
			SET(http, CURLOPT_PROXY_CAPATH, folder));
}

/* With HTTP/2, libcurl may buffer many megabytes that nobody has asked for yet. */
static bool set_options(struct sdc_http *http)
{
	set_certificates(http);
#ifdef CURLSSLOPT_REVOKE_BEST_EFFORT
	/* Only Schannel asks who is revoked, and an inspecting proxy's authority rarely answers. */
	(void)(SET(http, CURLOPT_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT) &&
		SET(http, CURLOPT_PROXY_SSL_OPTIONS, (long)CURLSSLOPT_REVOKE_BEST_EFFORT));
#endif
	(void)SET(http, QUICK_EXIT, 1L);
	return SET(http, CURLOPT_NOSIGNAL, 1L) && SET(http, CURLOPT_ERRORBUFFER, http->error) &&
		SET(http, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
		SET(http, CURLOPT_PROXYAUTH, http->scheme) &&
		SET(http, CURLOPT_USERAGENT, "sidecar/" SIDECAR_VERSION) &&
		SET(http, CURLOPT_BUFFERSIZE, (long)RECEIVE_SIZE) &&
		SET(http, CURLOPT_OPENSOCKETFUNCTION, sdc_curl_open_socket) &&
		SET(http, CURLOPT_HEADERFUNCTION, on_header) &&
		SET(http, CURLOPT_HEADERDATA, http) && SET(http, CURLOPT_WRITEFUNCTION, on_body) &&
		SET(http, CURLOPT_WRITEDATA, http);
}

enum sidecar_status sdc_http_open(struct sdc_http **out, const char *url, const char *name,
	struct sdc_transfer *transfer, struct sdc_http_failure *failure)
{
	struct sdc_http *http = *out = calloc(1, sizeof(*http));

	if (!http)
		return sdc_http_fail_transfer(failure, NULL, CURLE_OUT_OF_MEMORY, "", false);
	*http = (struct sdc_http){
		.transfer = transfer, .failure = failure, .url = url, .name = name
	};
	if (!sdc_exit_guard_begin(&http->guard, transfer))
		return fail_cancelled(http);
	*failure = (struct sdc_http_failure){ .retry = SDC_HTTP_FINAL };
	if (sdc_curl_load(&http->curl, &failure->report) != SIDECAR_OK)
		return SIDECAR_DOWNLOAD_FAILED;
	if (transfer->token)
		sdc_text_printf(&http->authorization, "Authorization: Bearer %s", transfer->token);
	http->token_headers[0] =
		(struct curl_slist){ http->authorization.data, &http->token_headers[1] };
	http->token_headers[1] = (struct curl_slist){ azure_version, &http->header };
	http->header.data = unencoded;
	http->multi = http->curl.multi_init();
	http->easy = http->curl.easy_init();
	if (!http->multi || !http->easy || http->authorization.failed || !set_options(http))
		return fail_memory(http);
	http->curl.multi_setopt(http->multi, MULTI_QUICK_EXIT, 1L);
	return SIDECAR_OK;
}

static void end_request(struct sdc_http *http)
{
	if (http->request.active)
		http->curl.multi_remove_handle(http->multi, http->easy);
	http->request = (struct request){ 0 };
	http->buffer.length = 0;
}

static bool perform(struct sdc_http *http)
{
	const CURLMsg *message;
	int count;

	if (http->curl.multi_perform(http->multi, &count) != CURLM_OK || http->buffer.failed)
		return false;
	while ((message = http->curl.multi_info_read(http->multi, &count))) {
		http->request.done = true;
		http->request.result = message->data.result;
	}
	return true;
}

/*
 * A virus scanner keeps the last bytes until it has judged the file. Unlike a bad network, it stops
 * each attempt at about the same place, just before the end. Call this once for each stop.
 */
static bool is_held_back(struct sdc_http *http)
{
	const struct request *request = &http->request;
	const uint64_t before = http->missing;
	long code = 0;

	http->curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &code);
	http->missing = code / 100 == 2 && request->received < request->headers.length
		? request->headers.length - request->received
		: 0;
	return http->missing > 0 && http->missing <= MIN(before, MAX_HELD_BACK) &&
		before - http->missing < HELD_BACK_SPREAD;
}

static enum sidecar_status fail_stalled(struct sdc_http *http)
{
	const double seconds = http->transfer->timeout_ms / 1000.0;

	if (is_held_back(http))
		return fail(http, SDC_HTTP_STALLED,
			"the transfer stalled for %g s just before its end, as when a virus "
			"scanner "
			"holds back the last bytes" SDC_FIX
			"give it time with a longer timeout, or have this host exempted from "
			"scanning",
			seconds);
	return fail(http, SDC_HTTP_STALLED,
		"the transfer stalled for %g s" SDC_FIX
		"check the network, and try again to continue",
		seconds);
}

static enum sidecar_status wait_for_network(struct sdc_http *http)
{
	struct request *request = &http->request;
	const int64_t began = sdc_os_now_ms();
	int ready = 0;

	if (request->received >= request->counted + LEAST_PER_TIMEOUT) {
		request->counted = request->received;
		request->waited_ms = 0;
	}
	if (request->waited_ms >= http->transfer->timeout_ms)
		return fail_stalled(http);
	http->curl.multi_wait(http->multi, NULL, 0, POLL_MS, &ready);
	/* It returns at once if there is no socket yet. */
	if (ready == 0 && sdc_os_now_ms() == began)
		sdc_os_sleep_ms(1);
	request->waited_ms += sdc_os_now_ms() - began;
	return SIDECAR_OK;
}

/* Returns once the buffer has bytes that were not taken, or the request has ended. */
static enum sidecar_status receive(struct sdc_http *http)
{
	struct request *request = &http->request;
	enum sidecar_status status = SIDECAR_OK;

	if (request->taken < http->buffer.length)
		return SIDECAR_OK;
	request->taken = http->buffer.length = 0;
	while (status == SIDECAR_OK && !request->done) {
		if (http->transfer->cancelled)
			return fail_cancelled(http);
		if (!perform(http))
			return fail_memory(http);
		if (http->buffer.length > 0 || request->done)
			break;
		status = wait_for_network(http);
	}
	return status;
}

static enum sidecar_status fail_transfer(struct sdc_http *http)
{
	const CURLcode result = http->request.result;
	/* libcurl's other texts can quote any part of an address, or of a proxy's. */
	const bool usable = http->error[0] &&
		(result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE);
	long tunnel = 0;

	http->curl.easy_getinfo(http->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
	/* tinyproxy answers a wrong password with 401. */
	if (tunnel == 407 || tunnel == 401 || result == AUTH_ERROR)
		return sdc_http_fail_status(
			http->failure, shown(http).text, (struct sdc_http_refusal){ .code = 407 });
	if (tunnel >= 300)
		return fail(http, tunnel >= 500 ? SDC_HTTP_TRANSIENT : SDC_HTTP_FINAL,
			"the proxy does not connect to the server (HTTP %ld)" SDC_FIX
			"ask its administrator, or correct https_proxy",
			tunnel);
	if (is_held_back(http))
		return fail(http, SDC_HTTP_TRANSIENT,
			"the connection broke again just before its end, as when a virus scanner "
			"rejects the file" SDC_FIX
			"ask the network's administrator to allow it, or use another mirror");
	return sdc_http_fail_transfer(http->failure, shown(http).text, result,
		usable ? http->error : http->curl.easy_strerror(result), http->answered);
}

/* Sends a request, and waits for its status. */
static enum sidecar_status send_once(struct sdc_http *http, const char *range)
{
	const char *url = http->location ? http->location : http->url;
	const bool with_token =
		http->transfer->token && sdc_url_same_origin(url, http->transfer->token_url);
	/* A proxy would see the token of a plain request to this machine. */
	const bool direct = with_token && sdc_url_kind(url) == SDC_URL_HTTP;
	struct request *request = &http->request;
	enum sidecar_status status;

	end_request(http);
	http->error[0] = '\0';
	if (!SET(http, CURLOPT_URL, url) || !SET(http, CURLOPT_RANGE, range) ||
		!SET(http, CURLOPT_HTTPHEADER, with_token ? http->token_headers : &http->header) ||
		!SET(http, CURLOPT_NOPROXY, direct ? "*" : NULL) ||
		http->curl.multi_add_handle(http->multi, http->easy) != CURLM_OK)
		return fail_memory(http);
	request->active = true;
	request->sent_token = with_token;
	status = receive(http);
	if (status != SIDECAR_OK)
		return status;
	if (request->result != CURLE_OK && request->received == 0)
		return fail_transfer(http);
	http->answered = true;
	http->curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &request->code);
	return SIDECAR_OK;
}

/*
 * After a proxy's refusal, takes the next scheme that it offers. CURLAUTH_ANY would try only the
 * first, which is often Negotiate on a machine that has no Kerberos ticket.
 */
static bool change_scheme(struct sdc_http *http)
{
	static const unsigned long schemes[] = { CURLAUTH_NEGOTIATE, CURLAUTH_DIGEST, CURLAUTH_NTLM,
		CURLAUTH_BASIC };
	long tunnel = 0, code = 0, offered = 0;

	http->curl.easy_getinfo(http->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
	http->curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &code);
	http->curl.easy_getinfo(http->easy, CURLINFO_PROXYAUTH_AVAIL, &offered);
	if (tunnel == 407 || code == 407)
		http->offered |= http->request.headers.has_challenge ? (unsigned long)offered
								     : CURLAUTH_BASIC;
	else if (http->request.result != AUTH_ERROR)
		return false;
	for (size_t i = 0; i < ARRAY_LEN(schemes); i++) {
		if (!(schemes[i] & http->offered & ~http->tried))
			continue;
		http->tried |= http->scheme = schemes[i];
		end_request(http);
		http->curl.easy_reset(http->easy);
		/* Where the proxy's address has no user, this one means whoever is logged in. */
		return set_options(http) && SET(http, CURLOPT_PROXYUSERPWD, ":");
	}
	return false;
}

static enum sidecar_status send_request(struct sdc_http *http, const char *range)
{
	enum sidecar_status status = send_once(http, range);

	while (!http->transfer->cancelled && change_scheme(http))
		status = send_once(http, range);
	if (!http->tried && http->request.headers.has_challenge &&
		(status != SIDECAR_OK || http->request.code == 407))
		return fail(http, SDC_HTTP_FINAL,
			"the proxy wants a kind of authentication that this libcurl lacks" SDC_FIX
			"use a libcurl that has it, or ask the proxy's administrator for another "
			"kind");
	return status;
}

static enum sidecar_status follow_redirect(struct sdc_http *http)
{
	const char *from = http->location ? http->location : http->url;
	struct request *request = &http->request;
	enum sidecar_status status = SIDECAR_OK;
	char *to = NULL;

	while (status == SIDECAR_OK && !request->done && request->received < MAX_REDIRECT_BODY) {
		request->taken = http->buffer.length;
		status = receive(http);
	}
	if (status != SIDECAR_OK)
		return status;
	http->curl.easy_getinfo(http->easy, CURLINFO_REDIRECT_URL, &to);
	if (!to || !sdc_url_is_remote(to))
		return fail(http, SDC_HTTP_FINAL,
			"the server redirects to something that is no https or http address" SDC_FIX
			"use another mirror");
	if (sdc_url_kind(from) == SDC_URL_HTTPS && sdc_url_kind(to) == SDC_URL_HTTP)
		return fail(http, SDC_HTTP_FINAL,
			"the server redirects from https to http, which is not followed" SDC_FIX
			"use another mirror, or tell the publisher");
	free(http->location);
	http->location = strdup(to);
	return http->location ? SIDECAR_OK : fail_memory(http);
}

static bool is_redirect(long code)
{
	return code == 301 || code == 302 || code == 303 || code == 307 || code == 308;
}

static enum sidecar_status fail_encoded(struct sdc_http *http, enum sdc_http_retry how)
{
	return fail(http, how,
		"is sent with Content-Encoding: %s" SDC_FIX
		"have the host or the proxy serve it as it is, without that header, or use another "
		"mirror",
		http->request.headers.encoding);
}

static enum sidecar_status get(struct sdc_http *http, const char *range)
{
	const struct request *request = &http->request;
	enum sidecar_status status = send_request(http, range);

	for (int count = 0; status == SIDECAR_OK && is_redirect(request->code); count++) {
		if (count == MAX_REDIRECTS)
			return fail(http, SDC_HTTP_FINAL,
				"the server redirects more than %d times" SDC_FIX
				"check the address; it may need a sign-in",
				MAX_REDIRECTS);
		status = follow_redirect(http);
		if (status == SIDECAR_OK)
			status = send_request(http, range);
	}
	if (status != SIDECAR_OK || request->code == 200)
		return status;
	if (request->code == 206 && (!range || !request->headers.has_range))
		return fail(http, SDC_HTTP_WITHOUT_RANGE,
			"the server sends a part of the file without saying which" SDC_FIX
			"use another mirror");
	if (request->code == 206 && request->headers.encoding &&
		request->headers.length !=
			request->headers.range.end - request->headers.range.first)
		return fail_encoded(http, SDC_HTTP_WITHOUT_RANGE);
	if (request->code == 206)
		return SIDECAR_OK;
	status = sdc_http_fail_status(http->failure, shown(http).text,
		(struct sdc_http_refusal){ request->code, request->sent_token,
			request->headers.is_page, request->headers.has_retry_after });
	http->failure->wait_ms = request->headers.retry_after_ms;
	return status;
}

static void forget_location(struct sdc_http *http)
{
	free(http->location);
	http->location = NULL;
}

enum sidecar_status sdc_http_get(
	struct sdc_http *http, uint64_t first, uint64_t end, struct sdc_http_response *response)
{
	const bool shortcut = http->location && !http->renews;
	enum sidecar_status status;
	char range[48];

	snprintf(range, sizeof(range), "%" PRIu64 "-%" PRIu64, first, end - 1);
	if (!shortcut)
		forget_location(http);
	status = get(http, end ? range : NULL);
	/* A signed address expires, or is for one range. The first address gives another. */
	if (shortcut && http->request.code >= 400 && http->failure->retry != SDC_HTTP_TRANSIENT) {
		http->renews = true;
		forget_location(http);
		status = get(http, end ? range : NULL);
	}
	if (status != SIDECAR_OK) {
		forget_location(http);
		return status;
	}
	*response = http->request.code == 206
		? http->request.headers.range
		: (struct sdc_http_response){ .size = http->request.headers.length };
	return SIDECAR_OK;
}

enum sidecar_status sdc_http_read(struct sdc_http *http, const void **bytes, size_t *size)
{
	struct request *request = &http->request;
	enum sidecar_status status = receive(http);

	*size = status == SIDECAR_OK ? MIN(*size, http->buffer.length - request->taken) : 0;
	*bytes = *size > 0 ? http->buffer.data + request->taken : "";
	request->taken += *size;
	http->transfer->downloaded += *size;
	if (status == SIDECAR_OK && *size == 0 && request->result != CURLE_OK)
		return fail_transfer(http);
	return status;
}

enum sidecar_status sdc_http_check_encoding(struct sdc_http *http)
{
	return http && http->request.headers.encoding ? fail_encoded(http, SDC_HTTP_FINAL)
						      : SIDECAR_OK;
}

void sdc_http_close(struct sdc_http *http)
{
	if (!http)
		return;
	end_request(http);
	if (http->easy)
		http->curl.easy_cleanup(http->easy);
	if (http->multi)
		http->curl.multi_cleanup(http->multi);
	if (http->curl.end_thread)
		http->curl.end_thread();
	sdc_exit_guard_end(&http->guard);
	free(http->location);
	sdc_text_free(&http->authorization);
	sdc_text_free(&http->buffer);
	free(http);
}
