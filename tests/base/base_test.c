#include <math.h>

#include "base/flag.h"
#include "base/quantity.h"
#include "base/stats.h"
#include "base/text.h"
#include "check.h"

static double parsed(const char *text, Unit unit)
{
    double value = NAN;
    return quantity_parse("--test", text, unit, &value, NULL) ? value : NAN;
}

static void test_quantities_are_parsed(void)
{
    assert_close(parsed("2.4GHz", UNIT_MHZ), 2400, 1e-12);
    assert_close(parsed("2.4 ghz", UNIT_MHZ), 2400, 1e-12);
    assert_close(parsed("1800", UNIT_MHZ), 1800, 0);
    assert_close(parsed("4.75MW", UNIT_W), 4.75e6, 0);
    assert_close(parsed("500mW", UNIT_W), 0.5, 0);
    assert_close(parsed("5min", UNIT_S), 300, 0);
    assert_close(parsed("10%", UNIT_PERCENT), 10, 0);
}

static void test_doubtful_quantities_are_refused(void)
{
    const char *const texts[] = {"", "W", "5mw", "-3W", "nan", "inf", "2,5kW", "3GHz", "1e308MW"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_assert_true(isnan(parsed(texts[i], UNIT_W)));
}

static void test_quantities_are_formatted(void)
{
    g_assert_cmpstr(quantity_format(2861, UNIT_J).text, ==, "2.86 kJ");
    g_assert_cmpstr(quantity_format(999.7, UNIT_J).text, ==, "1.00 kJ");
    g_assert_cmpstr(quantity_format(0, UNIT_W).text, ==, "0 W");
    g_assert_cmpstr(quantity_format(0.0124, UNIT_S).text, ==, "12.4 ms");
    g_assert_cmpstr(quantity_format(5400, UNIT_S).text, ==, "1.50 h");
}

static void test_student_t_matches_closed_forms(void)
{
    assert_close(stats_t_p_value(3, 1), 1 - 2 * atan(3) / G_PI, 1e-12);
    assert_close(stats_t_p_value(0.5, 2), 1 - 0.5 / sqrt(2.25), 1e-12);
    assert_close(stats_t_p_value(0, 7), 1, 1e-12);
    assert_close(stats_t_critical(0.05, 9), 2.262157163, 1e-9);
}

static void test_mean_interval(void)
{
    const double values[] = {9, 10, 11};
    MeanInterval interval = stats_mean_interval(values, 3);
    assert_close(interval.mean, 10, 1e-12);
    assert_close(interval.margin, 4.302652730 / sqrt(3), 1e-9);
}

static void test_control_characters_are_escaped(void)
{
    g_autofree char *text = text_printable("é\033[2J\n\xff");
    g_assert_cmpstr(text, ==, "é\\x1b[2J\\n\xef\xbf\xbd");
}

static void test_the_manual_lists_every_flag(void)
{
    g_autofree char *page = NULL;
    g_assert_true(g_file_get_contents("docs/flags.md", &page, NULL, NULL));
    for (FlagCode code = FLAG_UNKNOWN + 1; code < N_FLAGS; code++) {
        g_autofree char *row =
            g_strdup_printf("| `%s` | %s |", FLAGS[code].name, FLAGS[code].meaning);
        if (!strstr(page, row))
            g_error("docs/flags.md lacks the row %s", row);
    }
    g_auto(GStrv) rows = g_strsplit(page, "\n| `", -1);
    g_assert_cmpuint(g_strv_length(rows), ==, N_FLAGS);
}

static void test_a_later_release_keeps_its_flags(void)
{
    g_autoptr(json_t) later = json_pack("{ss ss}", "code", "not-yet-known", "message", "");
    g_autoptr(json_t) flags = json_array();
    flag_add_like(flags, later, "n1: %s", "something");
    g_assert_cmpint(flag_code(json_array_get(flags, 0)), ==, FLAG_UNKNOWN);
    g_assert_cmpstr(flag_name(json_array_get(flags, 0)), ==, "not-yet-known");
    g_assert_null(flag_with_effect(flags, ~0U));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(test_quantities_are_parsed);
    ADD_TEST(test_doubtful_quantities_are_refused);
    ADD_TEST(test_quantities_are_formatted);
    ADD_TEST(test_student_t_matches_closed_forms);
    ADD_TEST(test_mean_interval);
    ADD_TEST(test_control_characters_are_escaped);
    ADD_TEST(test_the_manual_lists_every_flag);
    ADD_TEST(test_a_later_release_keeps_its_flags);
    return g_test_run();
}
