# Builds the third-party libraries for Windows: only the parts that sidecar calls, and without their
# own build systems, whose checks take longer than compiling. It runs in the folder of sources.sh.
# Variables: CC, AR, and PREFIX, which gets include/, lib/ and licenses/.

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
FLAGS := -O2 -DNDEBUG -D_WIN32_WINNT=0x0A00 -ffile-prefix-map=$(HERE)= -Izlib

z := $(patsubst %,zlib/%.c,adler32 crc32 deflate inffast inflate inftrees trees zutil)
cjson := cjson/cJSON.c
lz4 := lz4/lib/lz4.c
zstd := $(wildcard libzstd/lib/common/*.c libzstd/lib/decompress/*.c)
archive := $(patsubst %,libarchive/libarchive/archive_%.c,acl check_magic cryptor entry \
	entry_sparse entry_xattr hmac ppmd8 random rb read read_add_passphrase \
	read_support_filter_gzip read_support_format_tar read_support_format_zip string \
	string_sprintf util virtual windows)
curl := $(wildcard $(addprefix curl/lib/,*.c vauth/*.c vtls/*.c vquic/vquic.c))
LIBRARIES := z cjson lz4 zstd archive curl

cjson/%: FLAGS += -DCJSON_HIDE_SYMBOLS
libzstd/%: FLAGS += -DZSTD_DISABLE_ASM
libarchive/%: FLAGS += -DLIBARCHIVE_STATIC -DPLATFORM_CONFIG_H='"$(HERE)libarchive.h"'
# HTTP and HTTPS only, with Windows's own TLS and certificates.
curl/%: FLAGS += -Os -Icurl/include -Icurl/lib -DBUILDING_LIBCURL -DCURL_STATICLIB -DHTTP_ONLY \
	-DUSE_SCHANNEL -DUSE_WINDOWS_SSPI -DUSE_IPV6 -DUSE_WIN32_IDN -DUNICODE -D_UNICODE \
	$(addprefix -DCURL_DISABLE_,ALTSVC COOKIES DOH GETOPTIONS HSTS MIME NETRC PROGRESS_METER)

.DELETE_ON_ERROR:
.SECONDARY:
all: $(LIBRARIES:%=$(PREFIX)/lib/lib%.a)
	mkdir -p $(PREFIX)/include/curl $(PREFIX)/licenses
	cp zlib/zlib.h zlib/zconf.h cjson/cJSON.h lz4/lib/lz4.h libzstd/lib/zstd.h \
		libarchive/libarchive/archive.h libarchive/libarchive/archive_entry.h $(PREFIX)/include
	cp curl/include/curl/*.h $(PREFIX)/include/curl
	cp revisions $(PREFIX)/licenses/versions.txt
	while read -r name _; do \
		cp $$name/debian/copyright $(PREFIX)/licenses/$$name.txt || exit; \
	done <revisions

# Reading <windows.h> once rather than for each file takes a fifth of the time.
$(curl:.c=.o): curl/lib/curl_setup.h.gch
$(archive:.c=.o): libarchive/libarchive/archive_platform.h.gch

%.h.gch: %.h
	$(CC) $(FLAGS) -x c-header $< -o $@

%.o: %.c
	$(CC) $(FLAGS) -c $< -o $@

.SECONDEXPANSION:
$(PREFIX)/lib/lib%.a: $$(subst .c,.o,$$($$*))
	mkdir -p $(@D)
	rm -f $@
	$(AR) rcsD $@ $^
