/* Text encodings. */
#include <iconv.h>
#include <locale.h>

#include "os/os.h"

int sdc_os_utf16_to_utf8(const void *bytes, size_t size, bool big_endian, char *out, size_t *length)
{
	iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
	char *from = (char *)bytes, *to = out;
	size_t room = 2 * size;
	int error;

	*length = 0;
	if ((intptr_t)converter == -1)
		return errno == EINVAL ? ENOTSUP : errno;
	error = iconv(converter, &from, &size, &to, &room) == (size_t)-1 ? EILSEQ : 0;
	iconv_close(converter);
	*length = (size_t)(to - out);
	return error;
}

struct sdc_utf8_locale sdc_os_utf8_locale_begin(void)
{
	locale_t own = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

	return (struct sdc_utf8_locale){ own, own ? uselocale(own) : NULL };
}

void sdc_os_utf8_locale_end(struct sdc_utf8_locale locale)
{
	if (!locale.own)
		return;
	uselocale(locale.before);
	freelocale(locale.own);
}
