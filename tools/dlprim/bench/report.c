#include "bench/report.h"

#include "json.h"

#include <math.h>
#include <stdio.h>

static double gb_per_s(int64_t bytes, double ms) {
    return (double)bytes / ms * 1e-6;
}

static double share_of_copy(const throughput *row) {
    return row->copy_ms / row->median_ms;
}

static double mean_share_of_copy(const bench_report *report, int32_t device) {
    double log_sum = 0;
    for (int32_t i = device; i < report->row_count; i += report->device_count)
        log_sum += log(share_of_copy(&report->rows[i]));
    return exp(log_sum * report->device_count / report->row_count);
}

void print_devices(const bench_report *report) {
    printf("%-10s %9s %13s %14s %14s  %-9s %s\n", "device", "call us", "with wait us", "cold start ms",
           "warm start ms", "schedule", "name");
    for (int32_t i = 0; i < report->device_count; i++) {
        const overhead *cost = &report->devices[i];
        printf("%-10s %9.2f %13.2f %14.2f %14.2f  %-9s %s\n", cost->device->id, cost->call_us,
               cost->round_trip_us, cost->cold.ms, cost->warm.ms, cost->device->schedule, cost->device->name);
    }
    fflush(stdout);
}

void print_last_row(const bench_report *report) {
    const throughput *row = &report->rows[report->row_count - 1];
    if (report->row_count == 1)
        printf("\n%-26s %-10s %9s %8s %8s  %-7s %s\n", "case", "device", "ms", "GB/s", "of copy", "result",
               "kernel");
    printf("%-26s %-10s %9.3f %8.1f %7.0f%%  %-7s %s\n", row->spec->name, row->device->id, row->median_ms,
           gb_per_s(row->moved_bytes, row->median_ms), 100 * share_of_copy(row),
           row->correct ? "ok" : "WRONG", row->kernel ? row->kernel : "");
    fflush(stdout);
}

static double gflops(const arithmetic *layer) {
    return layer->flops / layer->median_ms * 1e-6;
}

void print_last_layer(const bench_report *report, int32_t device) {
    const arithmetic *layer = &report->layers[report->layer_count - 1];
    if (report->layer_count == 1) {
        putchar('\n');
        for (int32_t i = 0; i < report->device_count; i++)
            if (report->ceilings[i] > 0)
                printf("%-46s %-10s %.1f GFLOP/s\n", "ceiling: multiply-adds alone",
                       report->devices[i].device->id, report->ceilings[i]);
        printf("\n%-46s %-10s %9s %7s %8s %10s  %-7s %s\n", "layer", "device", "ms", "GB/s", "GFLOP/s",
               "of ceiling", "result", "kernel");
    }
    printf("%-46s %-10s %9.3f %7.1f %8.1f %9.0f%%  %-7s %s\n", layer->spec->name, layer->device->id,
           layer->median_ms, gb_per_s(layer->moved_bytes, layer->median_ms), gflops(layer),
           100 * gflops(layer) / report->ceilings[device], layer->correct ? "ok" : "WRONG", layer->kernel);
    fflush(stdout);
}

void print_means(const bench_report *report) {
    if (report->row_count == 0)
        return;
    putchar('\n');
    for (int32_t i = 0; i < report->device_count; i++)
        printf("%-26s %-10s %26.0f%%\n", "geometric mean", report->devices[i].device->id,
               100 * mean_share_of_copy(report, i));
}

static void put_start(json_writer *json, const char *key, const start_cost *cost) {
    json_open(json, key, '{');
    json_number(json, "ms", cost->ms);
    json_integer(json, "programs_compiled", cost->programs_compiled);
    json_integer(json, "programs_loaded", cost->programs_loaded);
    json_close(json, '}');
}

static void put_row(json_writer *json, const throughput *row) {
    json_open(json, NULL, '{');
    json_string(json, "name", row->spec->name);
    json_string(json, "kernel", row->kernel);
    json_integer(json, "bytes", row->moved_bytes);
    json_number(json, "median_ms", row->median_ms);
    json_number(json, "gb_per_s", gb_per_s(row->moved_bytes, row->median_ms));
    json_number(json, "copy_gb_per_s", gb_per_s(row->moved_bytes, row->copy_ms));
    json_number(json, "share_of_copy", share_of_copy(row));
    json_bool(json, "correct", row->correct);
    json_close(json, '}');
}

static void put_layer(json_writer *json, const arithmetic *layer, double ceiling) {
    const layer_case *spec = layer->spec;
    json_open(json, NULL, '{');
    json_string(json, "name", spec->name);
    json_string(json, "kernel", layer->kernel);
    json_string(json, "dtype", dlp_dtype_name(spec->dtype));
    json_shape(json, "input", spec->input);
    json_shape(json, "weights", spec->weights);
    json_integer(json, "stride", spec->stride);
    json_integer(json, "groups", spec->groups);
    json_bool(json, "transposed", spec->transposed);
    json_number(json, "median_ms", layer->median_ms);
    json_number(json, "gb_per_s", gb_per_s(layer->moved_bytes, layer->median_ms));
    json_number(json, "gflops", gflops(layer));
    json_number(json, "share_of_ceiling", gflops(layer) / ceiling);
    json_bool(json, "correct", layer->correct);
    json_close(json, '}');
}

static void put_layers(json_writer *json, const bench_report *report, int32_t device) {
    const double ceiling = report->ceilings[device];
    json_number(json, "ceiling_gflops", ceiling > 0 ? ceiling : NAN);
    json_open(json, "layers", '[');
    for (int32_t i = 0; i < report->layer_count; i++)
        if (report->layers[i].device == report->devices[device].device)
            put_layer(json, &report->layers[i], ceiling);
    json_close(json, ']');
}

void print_report_as_json(const bench_report *report) {
    json_writer json = {0};
    json_open(&json, NULL, '{');
    json_string(&json, "version", dlp_version());
    json_open(&json, "devices", '[');
    for (int32_t i = 0; i < report->device_count; i++) {
        const overhead *cost = &report->devices[i];
        json_open(&json, NULL, '{');
        json_device(&json, cost->device);
        json_number(&json, "call_us", cost->call_us);
        json_number(&json, "round_trip_us", cost->round_trip_us);
        put_start(&json, "cold_start", &cost->cold);
        put_start(&json, "warm_start", &cost->warm);
        json_number(&json, "mean_share_of_copy", mean_share_of_copy(report, i));
        json_open(&json, "cases", '[');
        for (int32_t row = i; row < report->row_count; row += report->device_count)
            put_row(&json, &report->rows[row]);
        json_close(&json, ']');
        put_layers(&json, report, i);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
}
