"""English words and abbreviations that also read as pinyin, or as the initials of a Chinese word."""

ENGLISH_STOPWORDS = frozenset(
    """
    a ache add age ago ai ale all am an ana and anemia anime anna ante any ape app are area as ask at ate bad bade
    bake balance ban banana bane bang banshee bar bare base bat be bed beige ben bet bike bin bing bite bode bone bore
    both box boy but buy by bye cabana cache cage cake came can cane canine cap car care case cat chance change chase
    chicane chili chime chin china chinese cite cry cut dame dan dance dane dare data date day dean debase debate
    decade dedicate deduce def defense defuse degenerate delete delicate delineate deluge demise demo demote den dense
    denude derange desire dice did die dike dilate dilute dime dine dire do does dog dou dry dude duke dune duo dupe e
    eat eliminate elite else emoji emulate end engage enhance ensure entire erase ere erode err eta eye face fade fake
    fame fan far fare fat fate fatigue fence few fly for fore from fuse game gang gate gaze gene generate genre get go
    god got guide guise gun ha habitue had haiku hang hare has hat hate haze he hen hence her here hero hey him his
    hot how hu huge hula human humane hun i if in is it its ji job juan jude june kana karaoke keen key la lace lake
    lame lance lane late law lean lease lee let li lice lie life like lime linda line linen lining lire lisa liu lobe
    log lone lore lose lot louse low luau luke luna lure ma mace machete machine made mage make male mama man manage
    mane manga mania manipulate manure map marina marine mate mature max may maze me mean meaning media median meme
    memo men menu mere met meta mice mike mile mime min mine mini mining minute mire mode mole mope more mote mouse
    muse mute my name naming nan nana nance nape nasa nature negate new nice niche nike nile nine no non nor not now
    nuance nude nuke o of off old on one or our out own pace page palace pale pan panda pane pang papa pare pay pen
    pence per pi pie pike pile pin pine ping pipe poke pole pop pope pore pose pun pure put queen race rage ran rang
    range rare raw re red reduce refuge refuse relate release relie remade remake remote rename repo reside resize
    resume retina retire route routine row rude rule run rune runtime sabina sad safe sage sake saline salute same
    sane sang santa sat saw say sea secure sedan sedate see seen semi senate senile sense serene set shade shake shale
    shame share she shine shun side sine sing siren site size sky so son sue suite sum sun sure susan tag taipan take
    tale tan tape tax tea tee teen ten test text than that the them then they this tide tie tile time timeline timing
    tire titan to top try tuba tube tuna tune tuning two up us use wade wage wake wane war was wasabi way we web what
    when who why wide wife wine wipe wire wise woke woman women yale yen yes yet yoga yoke you zen

    abc adj api aws bbc bfs bmp bmw cad cba cbd ccd cctv cdc cdn ceo cfo cmd cms cnn coo cpp cpu crm css csv cto dfs
    dhl dll dna dns doc dom dsl dvd edu erp etc exe faq fbi fda fps ftp gcc gdp ghz gif gmt gps gpt gpu hdd hdr html
    http https jar jdk jpg json jwt kfc kpi ktv lcd led len llc llm ltd mac mba mhz mph msg nba nfc nlp npc npm obj
    pdf php png ppt pwd pwm ram rgb rnn sdk seo sms spa sql src ssd ssh ssl std str tcp tls tmp txt url usa usb wto
    www xls xml xyz
    """.split()
)
