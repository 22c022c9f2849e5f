/* An ACPI power meter for the kernel's acpi_power_meter. It reads 250 W until a test writes other
 * milliwatts to its cap, which is the one number that the driver passes on to the firmware. */
DefinitionBlock ("", "SSDT", 2, "JOULRY", "POWER", 1)
{
    Device (\_SB.PWRM)
    {
        Name (_HID, "ACPI000D")
        Name (WNDW, 100)                /* the averaging window, in ms */
        Name (MILW, 250000)

        Name (_PMC, Package ()
        {
            5,                          /* it measures, and has a cap */
            0, 0,                       /* milliwatts, at the input */
            98000,                      /* 98% accurate */
            100,                        /* sampled every 100 ms */
            100, 300000,                /* the least and the longest window */
            0xFFFFFFFF,                 /* no known hysteresis */
            0xFFFFFFFF, 0, 0xFFFFFFFF,  /* the cap can be set, to anything */
            "Test meter", "0", "joulery"
        })
        Name (_PMD, Package () { \_SB })

        Method (_PMM) { Return (MILW) }
        Method (_GHL) { Return (MILW) }
        Method (_GAI) { Return (WNDW) }

        Method (_SHL, 1)
        {
            MILW = Arg0
            Return (0)
        }

        Method (_PAI, 1)
        {
            WNDW = Arg0
            Return (0)
        }
    }
}
