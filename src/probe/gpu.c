// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe/gpu.h"

#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/printable.h"
#include "probe/process.h"
#include "probe/text.h"

// What scores 1, and the weights of the geometric mean.
static const double UNIT_FLOPS = 10e12, UNIT_MEMORY_BYTES_PER_S = 500e9, UNIT_TRANSFER_BYTES_PER_S = 10e9;
static const double COMPUTE_WEIGHT = 0.5, MEMORY_WEIGHT = 0.4, TRANSFER_WEIGHT = 0.1;

enum {
    EXIT_VETOED = 101,
    EXIT_FAILED,
    VETO_LIMIT_S = 10,
};

double probe_gpu_score(const probe_rates_t *rates)
{
    double transfer = sqrt(rates->to_bytes_per_s * rates->from_bytes_per_s);
    double score = pow(rates->flops / UNIT_FLOPS, COMPUTE_WEIGHT) *
                   pow(rates->memory_bytes_per_s / UNIT_MEMORY_BYTES_PER_S, MEMORY_WEIGHT) *
                   pow(transfer / UNIT_TRANSFER_BYTES_PER_S, TRANSFER_WEIGHT);
    return score > 0 && score <= WIRE_SCORE_MAX ? fmax(score, WIRE_SCORE_MIN) : NAN;
}

void probe_rates_print(const probe_rates_t *rates, FILE *out)
{
    fprintf(out, "%.6g %.6g %.6g %.6g %s %s", rates->flops, rates->memory_bytes_per_s, rates->to_bytes_per_s,
            rates->from_bytes_per_s, rates->cpus, rates->name);
}

bool probe_rates_parse(const char *line, probe_rates_t *rates)
{
    double *figures[] = {&rates->flops, &rates->memory_bytes_per_s, &rates->to_bytes_per_s,
                         &rates->from_bytes_per_s};
    char *rest = (char *)line;
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        *figures[i] = strtod(rest, &rest);
    if (sscanf(rest, " %63s %95[^\n]", rates->cpus, rates->name) != 2)
        return false;
    wire_make_printable(rates->name);
    return !isnan(probe_gpu_score(rates));
}

static void run_nvidia_modprobe(char *first, char *second)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    char *argv[] = {"/usr/bin/nvidia-modprobe", first, second, NULL};
    pid_t pid;
    if (posix_spawn(&pid, *argv, &actions, NULL, argv, (char *[]){NULL}) == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    posix_spawn_file_actions_destroy(&actions);
}

// After a boot, NVIDIA's device files exist only once something has used them. The driver's libraries make
// them with a set-uid helper, which can do nothing for a confined process, so it is run beforehand.
static void make_nvidia_files(const probe_device_t *device)
{
    static const char PREFIX[] = "/dev/nvidia";
    const char *number = strncmp(device->file, PREFIX, strlen(PREFIX)) ? "" : device->file + strlen(PREFIX);
    char own[32];
    snprintf(own, sizeof own, "-c=%s", number);
    // Number 255 is /dev/nvidiactl, and -u is for /dev/nvidia-uvm.
    run_nvidia_modprobe("-c=255", isdigit((unsigned char)*number) ? own : NULL);
    run_nvidia_modprobe("-u", "-c=0");
}

// Gives up root, but for the groups that open the devices. Returns the stream for the answer, since drivers
// print too.
static FILE *confine(const probe_device_t *devices, unsigned count)
{
    static const char *const SHARED[] = {"/dev/kfd", "/dev/nvidiactl", "/dev/nvidia-uvm"};
    enum {
        SHARED_COUNT = sizeof SHARED / sizeof *SHARED
    };
    gid_t groups[WIRE_MAX_GPUS + SHARED_COUNT];
    size_t group_count = 0;
    for (unsigned i = 0; i < count + SHARED_COUNT; i++) {
        struct stat file;
        if (stat(i < count ? devices[i].file : SHARED[i - count], &file) == 0 && file.st_gid != 0)
            groups[group_count++] = file.st_gid;
    }
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    FILE *answer = probe_child_confine(groups, group_count) ? fdopen(dup(STDOUT_FILENO), "w") : NULL;
    if (!answer || !freopen("/dev/null", "w", stdout) || dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
        _exit(EXIT_FAILED);
    return answer;
}

// Drivers keep compiled kernels in a home, and some do not work without one.
static void make_home(void)
{
    char path[64];
    struct stat folder;
    snprintf(path, sizeof path, "/tmp/slurm-dwm-opencl.%u", geteuid());
    mkdir(path, 0700);
    bool is_ours = lstat(path, &folder) == 0 && folder.st_uid == geteuid() && S_ISDIR(folder.st_mode);
    setenv("HOME", is_ours ? path : "/nonexistent", 1);
    unsetenv("XDG_CACHE_HOME");
}

// Transfers from a far socket's memory are slower.
static void move_near(const probe_device_t *device, probe_rates_t *rates)
{
    hwloc_topology_t topology;
    snprintf(rates->cpus, sizeof rates->cpus, "?");
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    if (hwloc_topology_init(&topology) != 0)
        return;
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_const_cpuset_t cpus = hwloc_topology_load(topology) ? NULL : probe_device_cpus(topology, device);
    if (cpus && !hwloc_bitmap_iszero(cpus)) {
        hwloc_set_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS);
        hwloc_bitmap_list_snprintf(rates->cpus, sizeof rates->cpus, cpus);
    }
    hwloc_topology_destroy(topology);
}

// A silent controller must not pass for a hanging driver.
static void end_unanswered(int signal)
{
    static const char CAUSE[] = "Slurm did not say whether a job is using the GPU";
    _exit(write(STDOUT_FILENO, CAUSE, sizeof CAUSE - 1) > 0 ? EXIT_VETOED : EXIT_FAILED);
}

bool probe_gpu_start_bench(probe_child_t *child, const probe_device_t *device, probe_gpu_veto_f *veto,
                           const char *node)
{
    pid_t pid = probe_child_fork(child);
    if (pid != 0)
        return pid > 0;
    signal(SIGALRM, end_unanswered);
    alarm(VETO_LIMIT_S);
    const char *cause = veto ? veto(node) : NULL;
    alarm(0);
    int status = cause ? EXIT_VETOED : EXIT_FAILED;
    if (!cause && device->vendor == PROBE_NVIDIA)
        make_nvidia_files(device);
    FILE *answer = confine(device, 1);
    probe_rates_t rates = {0};
    if (!cause) {
        make_home();
        move_near(device, &rates);
        cause = probe_opencl_measure(device, &rates);
    }
    if (cause)
        fputs(cause, answer);
    else
        probe_rates_print(&rates, answer);
    fflush(answer);
    _exit(cause ? status : 0);
}

probe_gpu_outcome_t probe_gpu_finish_bench(probe_child_t *child, probe_rates_t *rates)
{
    int status = probe_child_end(child), code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (code == EXIT_VETOED)
        return PROBE_GPU_VETOED;
    if (code == 0 && probe_rates_parse(child->text, rates))
        return PROBE_GPU_MEASURED;
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        snprintf(child->text, sizeof child->text, "its driver crashed: %s", strsignal(WTERMSIG(status)));
    else if (code < 0)
        snprintf(child->text, sizeof child->text, "its driver did not finish within %d s", PROBE_GPU_LIMIT_S);
    else if (code != EXIT_FAILED || !*child->text)
        snprintf(child->text, sizeof child->text,
                 "its benchmark ended with status %d and gave no usable result", code);
    return PROBE_GPU_FAILED;
}

bool probe_gpu_tells_load(const probe_device_t *device)
{
    return device->vendor == PROBE_NVIDIA || device->vendor == PROBE_AMD;
}

static uint64_t gpus_of_jobs(void)
{
    uint64_t set = 0;
    DIR *folder = opendir("/proc");
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        pid_t pid = strtol(entry->d_name, NULL, 10);
        char list[256];
        // A step inherits the second from its batch script, which may be on another node.
        if (pid > 0 && (probe_process_variable(pid, "SLURM_STEP_GPUS", list, sizeof list) ||
                        probe_process_variable(pid, "SLURM_JOB_GPUS", list, sizeof list)))
            set |= wire_gpu_set(list);
    }
    if (folder)
        closedir(folder);
    return set;
}

// NVML's functions return 0 for success.
static int nvml_percent(const char *address)
{
    static int (*find)(const char *address, void **handle), (*ask)(void *handle, unsigned percent[2]);
    static bool is_tried;
    if (!is_tried) {
        is_tried = true;
        void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
        int (*start)(void) = library ? (__typeof__(start))dlsym(library, "nvmlInit_v2") : NULL;
        if (start && start() == 0) {
            find = (__typeof__(find))dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
            ask = (__typeof__(ask))dlsym(library, "nvmlDeviceGetUtilizationRates");
        }
    }
    void *handle;
    unsigned percent[2]; // of the processors, and of the memory
    return find && ask && find(address, &handle) == 0 && ask(handle, percent) == 0 ? (int)percent[0] : -1;
}

static int busy_percent(const char *root, const probe_device_t *device)
{
    char text[16];
    if (device->vendor == PROBE_NVIDIA)
        return nvml_percent(device->address);
    return probe_read(text, sizeof text, "%s/sys/bus/pci/devices/%s/gpu_busy_percent", root, device->address)
               ? (int)strtol(text, NULL, 10)
               : -1;
}

bool probe_gpu_start_look(probe_child_t *child, const char *root, const probe_devices_t *devices)
{
    pid_t pid = probe_child_fork(child);
    if (pid != 0)
        return pid > 0;
    uint64_t of_jobs = gpus_of_jobs();
    FILE *answer = confine(devices->each, devices->count);
    for (unsigned i = 0; i < devices->count; i++)
        fprintf(answer, "%d ", of_jobs >> i & 1 ? 0 : busy_percent(root, &devices->each[i]));
    fflush(answer);
    _exit(0);
}

void probe_gpu_finish_look(probe_child_t *child, float loads[WIRE_MAX_GPUS])
{
    probe_child_end(child);
    char *next = child->text, *end;
    for (unsigned i = 0; i < WIRE_MAX_GPUS; i++, next = end) {
        long percent = strtol(next, &end, 10);
        loads[i] = end > next && percent >= 0 && percent <= 100 ? percent / 100.0F : NAN;
    }
}
