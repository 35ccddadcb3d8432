#include "cli/terminal.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/workers.h"

#define ERASE_LINE "\r\033[K"
#define FRAME_MS 100
/* Work that is over sooner than this shows no bar. */
#define BAR_DELAY_MS 300
#define BAR_WIDTH 30

static struct {
	struct sdc_mutex lock;
	struct sdc_thread thread;
	struct sdc_condition wake;
	bool running, stopping, drawn, is_given;
	struct sdc_progress given;
	const char *label;
} bar;

void sdc_terminal_print_level(enum sdc_level level, const char *word)
{
	static const int colours[] = { [SDC_NOTE] = 36, [SDC_WARNING] = 33, [SDC_ERROR] = 31 };
	const char *no_color = getenv("NO_COLOR");

	if (sdc_os_terminal_has_escapes(stderr) && !(no_color && no_color[0]))
		fprintf(stderr, "\033[1;%dm%s\033[0m", colours[level], word);
	else
		fputs(word, stderr);
}

void sdc_terminal_lock(void)
{
	sdc_os_mutex_lock(&bar.lock);
	if (bar.drawn)
		fputs(ERASE_LINE, stderr);
	bar.drawn = false;
}

void sdc_terminal_unlock(void)
{
	sdc_os_mutex_unlock(&bar.lock);
}

/* A wrapped line cannot be erased, so on a narrow terminal the bar shrinks and the line is cut. */
static void draw(struct sdc_progress progress, double rate)
{
	double part = (double)progress.done / (double)progress.total;
	long left = (long)((double)(progress.total - progress.done) / rate + 0.999);
	int window = (int)sdc_os_terminal_columns(stderr);
	char figures[96], line[192];
	int columns, width, filled;

	columns = (window > 0 ? window : 80) - 1;
	snprintf(figures, sizeof(figures), "%3d%% of %.0f MB, %4.*f MB/s, %ld:%02ld left",
		(int)(100 * part), (double)progress.total / 1e6, rate < 1e7 ? 2 : 0, rate / 1e6,
		left / 60, left % 60);
	width = MIN(MAX(columns - (int)(strlen(bar.label) + strlen(figures)) - 4, 0), BAR_WIDTH);
	filled = (int)(part * width);
	snprintf(line, sizeof(line), "%s [%.*s%*s] %s", bar.label, filled,
		"##############################", width - filled, "", figures);
	fprintf(stderr, "\r%.*s\033[K", columns, line);
	bar.drawn = true;
}

/* Returns false once the bar is to stop. */
static bool wait_for_next_frame(void)
{
	bool stopping;

	sdc_os_mutex_lock(&bar.lock);
	if (!bar.stopping)
		sdc_os_condition_wait(&bar.wake, &bar.lock, FRAME_MS);
	stopping = bar.stopping;
	sdc_os_mutex_unlock(&bar.lock);
	return !stopping;
}

void sdc_terminal_set_progress(struct sdc_progress progress)
{
	sdc_os_mutex_lock(&bar.lock);
	bar.given = progress;
	bar.is_given = true;
	sdc_os_mutex_unlock(&bar.lock);
}

static struct sdc_progress current_progress(void)
{
	struct sdc_progress progress;

	sdc_os_mutex_lock(&bar.lock);
	progress = bar.is_given ? bar.given : sdc_progress_now();
	sdc_os_mutex_unlock(&bar.lock);
	return progress;
}

static void *animate(void *unused)
{
	struct sdc_progress last = { 0 };
	int64_t began = sdc_os_now_ms();

	while (wait_for_next_frame()) {
		struct sdc_progress progress = current_progress();
		int64_t now = sdc_os_now_ms();

		if (progress.done == 0 || progress.done < last.done)
			began = now;
		last = progress;
		if (now - began >= BAR_DELAY_MS && progress.done < progress.total) {
			sdc_os_mutex_lock(&bar.lock);
			draw(progress, (double)progress.done * 1000 / (double)(now - began));
		} else {
			sdc_terminal_lock();
		}
		sdc_terminal_unlock();
	}
	return unused;
}

void sdc_terminal_start_bar(const char *label)
{
	bar.label = label;
	bar.stopping = false;
	bar.running = sdc_os_terminal_has_escapes(stderr) &&
		sdc_os_thread_start(&bar.thread, animate, NULL) == 0;
}

void sdc_terminal_stop_bar(void)
{
	if (!bar.running)
		return;
	sdc_os_mutex_lock(&bar.lock);
	bar.stopping = true;
	sdc_os_condition_wake_all(&bar.wake);
	sdc_os_mutex_unlock(&bar.lock);
	sdc_os_thread_join(bar.thread);
	bar.running = false;
	sdc_terminal_lock();
	sdc_terminal_unlock();
}
