/* Running another program. */
#include "common/tools/run_program.h"

#include "common/file.h"

static void read_all(int fd, struct sdc_text *text)
{
	char buffer[4 * KIB];
	size_t got;

	sdc_text_append(text, "", 0);
	while (sdc_os_read(fd, buffer, sizeof(buffer), &got) == 0 && got > 0)
		sdc_text_append(text, buffer, got);
}

/* With -1 for its errors, they go to @output too. */
static int run(
	struct sdc_process_options options, struct sdc_text *output, struct sdc_process_end *end)
{
	struct sdc_process process;
	int ends[2], error = sdc_os_pipe(ends, true);

	if (error)
		return error;
	options.output = ends[1];
	if (options.errors < 0)
		options.errors = ends[1];
	error = sdc_os_process_start(&options, &process);
	sdc_os_close(&ends[1]);
	if (!error)
		read_all(ends[0], output);
	sdc_os_close(&ends[0]);
	if (!error)
		error = sdc_os_process_wait(process, end);
	return !error && output->failed ? ENOMEM : error;
}

int sdc_run_program(const char *const *argv, struct sdc_text *output, bool *succeeded)
{
	struct sdc_process_options options = SDC_PROCESS_OPTIONS_INIT;
	struct sdc_process_end end = { .code = -1 };
	int error;

	options.argv = argv;
	error = run(options, output, &end);
	*succeeded = end.signal == 0 && end.code == 0;
	return error;
}

static void join_lines(struct sdc_text *text)
{
	for (size_t i = 0; i < text->length; i++) {
		if ((unsigned char)text->data[i] < ' ')
			text->data[i] = ' ';
	}
	while (text->length > 0 && text->data[text->length - 1] == ' ')
		text->data[--text->length] = '\0';
}

/* Only one of the three streams is a pipe, so neither side can wait for the other. */
int sdc_run_filter_with(const char *const *argv, const char *const *variables,
	const struct sdc_text *input, struct sdc_printed *printed)
{
	struct sdc_process_options options = SDC_PROCESS_OPTIONS_INIT;
	struct sdc_process_end end = { .code = -1 };
	struct sdc_file_info written = { 0 };
	int error = sdc_os_memory_file("input", input ? input->data : "", input ? input->length : 0,
		false, &options.input);

	options.argv = argv;
	options.variables = variables;
	sdc_printed_free(printed);
	if (!error)
		error = sdc_os_memory_file("errors", "", 0, false, &options.errors);
	if (!error)
		error = run(options, &printed->output, &end);
	if (!error)
		error = sdc_os_open_info(options.errors, &written);
	if (!error)
		error = sdc_text_append_file(&printed->errors, options.errors, written.size);
	printed->succeeded = end.signal == 0 && end.code == 0;
	printed->signal = end.signal;
	join_lines(&printed->errors);
	sdc_os_close(&options.input);
	sdc_os_close(&options.errors);
	return !error && printed->errors.failed ? ENOMEM : error;
}

int sdc_run_filter(
	const char *const *argv, const struct sdc_text *input, struct sdc_printed *printed)
{
	return sdc_run_filter_with(argv, NULL, input, printed);
}

void sdc_printed_free(struct sdc_printed *printed)
{
	sdc_text_free(&printed->output);
	sdc_text_free(&printed->errors);
	*printed = (struct sdc_printed){ 0 };
}
