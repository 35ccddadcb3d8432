/* Text encodings. */
#include <limits.h>

#include "os/windows/system.h"

int sdc_os_utf16_to_utf8(const void *bytes, size_t size, bool big_endian, char *out, size_t *length)
{
	wchar_t *wide;

	*length = 0;
	if (size == 0)
		return 0;
	if (size % 2 != 0 || size > INT_MAX / 2)
		return size % 2 != 0 ? EILSEQ : EFBIG;
	wide = malloc(size);
	if (!wide)
		return ENOMEM;
	if (big_endian)
		_swab((char *)bytes, (char *)wide, (int)size);
	else
		memcpy(wide, bytes, size);
	*length = (size_t)WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, (int)(size / 2),
		out, (int)(2 * size), NULL, NULL);
	free(wide);
	return *length > 0 ? 0 : EILSEQ;
}

/* msvcrt.dll has no such locale. Our libarchive is built to use UTF-8 regardless. */
struct sdc_utf8_locale sdc_os_utf8_locale_begin(void)
{
	return (struct sdc_utf8_locale){ 0 };
}

void sdc_os_utf8_locale_end(struct sdc_utf8_locale locale)
{
	(void)locale;
}
