/* Colour and the progress bar. */
#include "cli/terminal.h"

#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "common/progress.h"
#include "common/workers.h"

#define WIPE "\r\033[K"
#define FRAME_MS 100
/* Work that is over sooner than this shows no bar. */
#define PATIENCE_MS 300
#define BAR_WIDTH 30

static struct {
	struct sdc_mutex lock;
	struct sdc_thread thread;
	sem_t stop;
	bool running, drawn;
	const char *label;
} bar;

static bool is_terminal(void)
{
	const char *kind = getenv("TERM");

	return isatty(STDERR_FILENO) && kind && strcmp(kind, "dumb") != 0;
}

void sdc_terminal_level(enum sdc_level level, const char *word)
{
	static const int colours[] = { [SDC_NOTE] = 36, [SDC_WARNING] = 33, [SDC_ERROR] = 31 };
	const char *unwanted = getenv("NO_COLOR");

	if (is_terminal() && !(unwanted && unwanted[0]))
		fprintf(stderr, "\033[1;%dm%s\033[0m", colours[level], word);
	else
		fputs(word, stderr);
}

void sdc_terminal_hold(void)
{
	sdc_os_mutex_lock(&bar.lock);
	if (bar.drawn)
		fputs(WIPE, stderr);
	bar.drawn = false;
}

void sdc_terminal_release(void)
{
	sdc_os_mutex_unlock(&bar.lock);
}

/* A line that wrapped could not be wiped, so the bar shrinks, and then the line is cut. */
static void draw(struct sdc_progress progress, double rate)
{
	double part = (double)progress.done / (double)progress.total;
	long left = (long)((double)(progress.total - progress.done) / rate + 0.999);
	struct winsize window = { 0 };
	char figures[96], line[192];
	int columns, width, filled;

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	columns = (window.ws_col > 0 ? window.ws_col : 80) - 1;
	snprintf(figures, sizeof(figures), "%3d%% of %.0f MB, %4.0f MB/s, %ld:%02ld left",
		(int)(100 * part), (double)progress.total / 1e6, rate / 1e6, left / 60, left % 60);
	width = MIN(MAX(columns - (int)(strlen(bar.label) + strlen(figures)) - 4, 0), BAR_WIDTH);
	filled = (int)(part * width);
	snprintf(line, sizeof(line), "%s [%.*s%*s] %s", bar.label, filled,
		"##############################", width - filled, "", figures);
	fprintf(stderr, "\r%.*s\033[K", columns, line);
	bar.drawn = true;
}

static bool sleep_a_frame(void)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += FRAME_MS * 1000000L;
	until.tv_sec += until.tv_nsec / 1000000000;
	until.tv_nsec %= 1000000000;
	return sem_timedwait(&bar.stop, &until) != 0;
}

static void *animate(void *unused)
{
	struct sdc_progress last = { 0 };
	int64_t began = sdc_os_now_ms();

	while (sleep_a_frame()) {
		struct sdc_progress progress = sdc_progress_now();
		int64_t now = sdc_os_now_ms();

		if (progress.done == 0 || progress.done < last.done)
			began = now;
		last = progress;
		if (now - began >= PATIENCE_MS && progress.done < progress.total) {
			sdc_os_mutex_lock(&bar.lock);
			draw(progress, (double)progress.done * 1000 / (double)(now - began));
		} else {
			sdc_terminal_hold();
		}
		sdc_terminal_release();
	}
	return unused;
}

void sdc_terminal_start_bar(const char *label)
{
	bar.label = label;
	bar.running = is_terminal() && sem_init(&bar.stop, 0, 0) == 0 &&
		sdc_os_thread_start(&bar.thread, animate, NULL) == 0;
}

void sdc_terminal_stop_bar(void)
{
	if (!bar.running)
		return;
	sem_post(&bar.stop);
	sdc_os_thread_join(bar.thread);
	bar.running = false;
	sdc_terminal_hold();
	sdc_terminal_release();
}
